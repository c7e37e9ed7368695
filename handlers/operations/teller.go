package operations

import (
	"context"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/steps"
	"millrace/internal/wire"
)

// tell fills in a message's events. Requests are not stored: each is a pure function of the events before it.
func (s *Service) tell(ctx context.Context, e *engine.Engine, history *engine.History, detail *wire.MessageDetail) error {
	positions := make([]domain.Position, len(history.Events))
	for i := range history.Events {
		positions[i] = history.Events[i].Position
	}
	bodies, err := s.log.Bodies(ctx, positions)
	if err != nil {
		return err
	}
	t := teller{engine: e, history: history, bodies: bodies}
	if _, err := domain.Replay(history.Events, t.add); err != nil {
		return err
	}
	detail.Events = t.events
	if entry := history.Message.Entry(); entry != nil {
		shown := entryOf(*entry, detail.Message, bodies[entry.Evidence])
		shown.Request, shown.Reply = t.lastCall(entry)
		detail.Entry = &shown
	}
	return t.err
}

type teller struct {
	engine  *engine.Engine
	history *engine.History
	bodies  steps.Bodies
	scopes  steps.Scopes
	events  []wire.Event
	whole   *wire.Request          // the last request shown with its body
	calls   map[stepCall]shownCall // the last call of each step
	err     error
}

type stepCall struct {
	step domain.StepRef
	undo bool
}

type shownCall struct {
	request *wire.Request
	reply   *wire.Content
}

func (t *teller) add(m *domain.Message, e *domain.Event) {
	shown, body := eventOf(*e), t.bodies[e.Position]
	switch data := e.Data.(type) {
	case *domain.MessageAccepted, *domain.MessageConflict:
		shown.Document = new(ContentOf(m.Document().Type, body))
	case *domain.MessageUnreadable:
		shown.Document = new(recordOf(m.Document().Type, body))
	case *domain.MessageRetried:
		if data.Edited {
			shown.Document = new(ContentOf(data.ContentType, body))
		}
	case *domain.StepResolved:
		if len(body) > 0 {
			shown.Reply = new(ContentOf(data.ContentType, body))
		}
	case *domain.StepStarted:
		if data.Lookups { // its own body is a part of the request
			m = m.Clone()
			m.Apply(e)
		}
		shown.Request = t.request(m, domain.Target{Index: data.Index, Chunk: data.Chunk, Undo: data.Undo})
		t.remember(stepCall{data.StepRef, data.Undo}, shown)
	}
	if exchange, target, ok := domain.ExchangeOf(e); ok {
		shown.Request = t.request(m, target)
		if exchange.Status != 0 || len(body) > 0 {
			shown.Reply = new(ContentOf(exchange.ContentType, body))
			shown.Reply.Status = exchange.Status
		}
		t.remember(stepCall{exchange.StepRef, target.Undo}, shown)
	}
	t.events = append(t.events, shown)
}

// request is nil where an expression failed, so that there was none.
func (t *teller) request(m *domain.Message, target domain.Target) *wire.Request {
	plan, flow, err := t.engine.Version(domain.PlanKey{Flow: t.history.Flow, Version: m.Version})
	if err != nil {
		t.err = err
		return nil
	}
	call := domain.Call{Message: m, Plan: plan, Target: target}
	if t.whole != nil && t.whole.Key == call.Key() {
		repeat := *t.whole
		repeat.Repeat, repeat.Content = true, wire.Content{ContentType: repeat.ContentType}
		return &repeat
	}
	scope, failure := t.scopes.Of(flow, t.history.Group, &call, t.bodies)
	if failure != nil || call.Backend() == "" || (flow.Steps[target.Index].ForEach != nil && target.Chunk == 0) {
		return nil
	}
	request, failure := steps.Request(steps.CallOf(flow, target), scope)
	if failure != nil {
		return nil
	}
	t.whole = RequestOf(call.Backend(), call.Key(), request)
	return t.whole
}

func (t *teller) remember(call stepCall, shown wire.Event) {
	if shown.Request == nil {
		return
	}
	if t.calls == nil {
		t.calls = map[stepCall]shownCall{}
	}
	t.calls[call] = shownCall{t.whole, shown.Reply}
}

// lastCall is the call that a person has to look into for a cleanup or in_doubt entry.
func (t *teller) lastCall(entry *domain.Entry) (*wire.Request, *wire.Content) {
	if !needsCall(entry.Kind) {
		return nil, nil
	}
	call := t.calls[stepCall{entry.StepRef, entry.Kind == domain.KindCleanup}]
	return call.request, call.reply
}

func needsCall(kind domain.Kind) bool {
	return kind == domain.KindCleanup || kind == domain.KindInDoubt
}
