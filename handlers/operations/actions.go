package operations

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/intake"
	"millrace/internal/wire"
	"millrace/projections"
)

const maxReasonBytes = 2000

// act carries out an action, and returns once the lists show it too.
func (s *Service) act(ctx context.Context, actor string, action wire.Action, do func(*engine.Engine, domain.Actor) error) error {
	if len(action.Reason) > maxReasonBytes {
		return domain.Unclear(fmt.Sprintf("the reason is longer than %d bytes: shorten it", maxReasonBytes))
	}
	e, err := s.engine()
	if err != nil {
		return err
	}
	if err := do(e, domain.Actor{Name: actor, Reason: domain.MakeStorable(action.Reason)}); err != nil {
		return err
	}
	return e.Sync(ctx)
}

// MessageAction says who acts on which message.
type MessageAction struct {
	Number  domain.Number
	Actor   string
	Allowed Flows
}

func (s *Service) actOnMessage(ctx context.Context, on MessageAction, reason wire.Action, choose func(*engine.Engine, *engine.History) (domain.MessageAction, error)) (wire.Acted, error) {
	e, history, err := s.history(ctx, on.Number, on.Allowed)
	if err != nil {
		return wire.Acted{}, err
	}
	action, err := choose(e, history)
	if err != nil {
		return wire.Acted{}, err
	}
	err = s.act(ctx, on.Actor, reason, func(e *engine.Engine, by domain.Actor) error {
		return e.ActOnMessage(ctx, engine.Order{Number: on.Number, Action: action}, by)
	})
	if err != nil {
		return wire.Acted{}, err
	}
	if _, history, err = s.history(ctx, on.Number, nil); err != nil {
		return wire.Acted{}, err
	}
	m := history.Message
	acted := wire.Acted{Number: on.Number, State: m.State, Detail: fmt.Sprintf("message %d is now %s", on.Number, m.State)}
	if entry := m.Entry(); entry != nil {
		acted.Detail = fmt.Sprintf("message %d is in the inbox, as %s: %s", on.Number, entry.Kind, entry.Cause)
	} else if m.Progress.Cancel && m.State == domain.Pending {
		acted.Detail = fmt.Sprintf("message %d is being cancelled", on.Number)
	}
	if _, cancels := action.(domain.Cancel); cancels {
		acted.Detail += lasting(e, history)
	}
	return acted, nil
}

// lasting is a further sentence on the steps of a message that no compensation can undo, if there are any.
func lasting(e *engine.Engine, history *engine.History) string {
	plan, _, _ := e.Version(domain.PlanKey{Flow: history.Flow, Version: history.Message.Version}) // the plan needs no compiling
	var names []string
	for i := range plan.Steps {
		if step := &plan.Steps[i]; !step.Undoable() && history.Message.Progress.Step(i).Status.MayBeInEffect() {
			names = append(names, step.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return ". These steps have no compensation, and may be in effect: " + strings.Join(names, ", ")
}

// seen is the entry that an action is about. Should a racing retry end in a new one, the action is refused.
func seen(history *engine.History) (domain.Position, error) {
	m := history.Message
	if entry := m.Entry(); entry != nil {
		return entry.Opened, nil
	}
	advice := ""
	if m.State == domain.Pending {
		advice = ": cancel it to give it up, or skip the gap in its group if it waits for one"
	}
	return 0, domain.Refusal(fmt.Sprintf("message %d is %s, not in the inbox%s", m.Number, m.State, advice))
}

// Retry runs a failed message again, with a new document if one is given.
func (s *Service) Retry(ctx context.Context, on MessageAction, retry wire.Retry) (wire.Acted, error) {
	if _, history, err := s.history(ctx, on.Number, on.Allowed); err == nil && isUnreadable(history) {
		return s.retryUnreadable(ctx, history, on.Actor, retry)
	}
	return s.actOnMessage(ctx, on, retry.Action, func(e *engine.Engine, history *engine.History) (domain.MessageAction, error) {
		entry, err := seen(history)
		action := domain.Retry{Entry: entry}
		if err == nil && given(retry.Body) {
			action.Document, action.ContentType, err = intake.Edit(e.Config().Flows[history.Flow], history.Message, history.Group, retry.Body)
		}
		return action, err
	})
}

func given(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// Discard gives a failed message up.
func (s *Service) Discard(ctx context.Context, on MessageAction, discard wire.Action) (wire.Acted, error) {
	return s.actOnMessage(ctx, on, discard, func(_ *engine.Engine, history *engine.History) (domain.MessageAction, error) {
		entry, err := seen(history)
		return domain.Discard{Entry: entry}, err
	})
}

// Resolve records what a person did or found out about a failed message.
func (s *Service) Resolve(ctx context.Context, on MessageAction, resolve wire.Resolve) (wire.Acted, error) {
	return s.actOnMessage(ctx, on, resolve.Action, func(_ *engine.Engine, history *engine.History) (domain.MessageAction, error) {
		entry, err := seen(history)
		action := domain.Resolve{Entry: entry, Happened: resolve.Happened}
		if given(resolve.Reply) {
			action.Reply = resolve.Reply
		}
		return action, err
	})
}

// Cancel undoes a pending or completed message.
func (s *Service) Cancel(ctx context.Context, on MessageAction, cancel wire.Action) (wire.Acted, error) {
	return s.actOnMessage(ctx, on, cancel, func(*engine.Engine, *engine.History) (domain.MessageAction, error) {
		return domain.Cancel{}, nil
	})
}

// known refuses a name that the configuration lacks, and lists those that it has.
func known[T any](what, name string, configured map[string]T) error {
	if _, ok := configured[name]; ok {
		return nil
	}
	if len(configured) == 0 {
		return notFound("there is no %s %q; the configuration has none", what, name)
	}
	return notFound("there is no %s %q; the configuration has: %s", what, name, strings.Join(slices.Sorted(maps.Keys(configured)), ", "))
}

// ActOnGroup skips, pauses, resumes or resets a group, which need not have had a message yet.
func (s *Service) ActOnGroup(ctx context.Context, key domain.GroupKey, action domain.GroupAction, actor string, reason wire.Action) error {
	return s.act(ctx, actor, reason, func(e *engine.Engine, by domain.Actor) error {
		flows := e.Config().Flows
		if err := known("flow", key.Flow, flows); err != nil {
			return err
		}
		possible := intake.CanHaveGroup(flows[key.Flow], key.Name)
		if !possible && key.Name != "" && domain.Storable(key.Name) { // a CloudEvent brings its own group
			page, err := s.views.Messages(ctx, projections.MessageFilter{Flow: key.Flow, Group: key.Name}, projections.Paging{Limit: 1})
			if err != nil {
				return err
			}
			possible = len(page.Items) > 0
		}
		if !possible {
			return notFound("flow %s has no group %q", key.Flow, key.Name)
		}
		return e.ActOnGroup(ctx, key, action, by)
	})
}

// ResetOf reads the value of a reset, which is a JSON number or string.
func ResetOf(reset wire.Reset) (domain.Reset, error) {
	if !given(reset.Next) {
		return domain.Reset{}, domain.Unclear(`say which value the group should expect next, as in {"next": 1}`)
	}
	next, err := domain.ParseSequence(strings.Trim(string(reset.Next), `"`))
	if err != nil {
		return domain.Reset{}, domain.Unclear("next cannot be put in order: " + err.Error())
	}
	return domain.Reset{Next: next}, nil
}

// PauseFlow stops a flow's calls, or lets them go on.
func (s *Service) PauseFlow(ctx context.Context, action domain.PauseFlow, actor string, reason wire.Action) error {
	return s.act(ctx, actor, reason, func(e *engine.Engine, by domain.Actor) error {
		if err := known("flow", action.Flow, e.Config().Flows); err != nil {
			return err
		}
		return e.Control(ctx, action, by)
	})
}

// SuspendBackend suspends a backend by hand, or resumes it.
func (s *Service) SuspendBackend(ctx context.Context, action domain.SuspendBackend, actor string, reason wire.Action) error {
	return s.act(ctx, actor, reason, func(e *engine.Engine, by domain.Actor) error {
		if err := known("backend", action.Backend, e.Config().Backends); err != nil {
			return err
		}
		if action.Resume {
			return e.ResumeBackend(ctx, action.Backend, by)
		}
		return e.Control(ctx, action, by)
	})
}
