package engine

import (
	"context"
	"errors"
	"slices"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/outbox"
)

var (
	// ErrStopped means that the engine stopped before it could answer.
	ErrStopped = errors.New("this node has stopped running the hub")
	// ErrNoMessage means that no message has the number given.
	ErrNoMessage = errors.New("there is no such message")
)

// answer receives the core's reply to one action.
type answer chan error

func newAnswer() answer { return make(answer, 1) }

func (a answer) done(err error) { a <- err }

// await waits for an answer. The action may still take effect if ctx ends first.
func (e *Engine) await(ctx context.Context, a answer) error {
	select {
	case err := <-a:
		return err
	case <-e.stopped:
		return ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ask queues an action with the core, and waits until it is committed or refused.
func (e *Engine) ask(ctx context.Context, queue func(core.Done)) error {
	a := newAnswer()
	e.update(func() { queue(a.done) })
	return e.await(ctx, a)
}

// askOfGroup is ask for an action that needs a group in memory.
func (e *Engine) askOfGroup(ctx context.Context, key domain.GroupKey, queue func(core.Done)) (answer, error) {
	a := newAnswer()
	err := e.fold.With(ctx, slices.Values([]domain.GroupKey{key}), func() error {
		queue(a.done)
		return nil
	})
	e.appender.Wake()
	return a, err
}

// Control carries out an action on the hub as a whole.
func (e *Engine) Control(ctx context.Context, action domain.ControlAction, by domain.Actor) error {
	if !e.Available() {
		return outbox.ErrUnavailable
	}
	return e.ask(ctx, func(done core.Done) { e.core.Control(action, by, done) })
}

// ActOnGroup carries out an action on a group, which need not have had a message yet.
func (e *Engine) ActOnGroup(ctx context.Context, key domain.GroupKey, action domain.GroupAction, by domain.Actor) error {
	if !e.Available() {
		return outbox.ErrUnavailable
	}
	a, err := e.askOfGroup(ctx, key, func(done core.Done) { e.core.ActOnGroup(key, action, by, done) })
	if err != nil {
		return err
	}
	return e.await(ctx, a)
}

// Order is one action on one message.
type Order struct {
	Number domain.Number
	Action domain.MessageAction
}

// ActOnMessage carries out an action on a message.
func (e *Engine) ActOnMessage(ctx context.Context, order Order, by domain.Actor) error {
	err := e.ActOnUnfinished(ctx, []Order{order}, by)[0]
	if errors.Is(err, core.ErrEnded) {
		return e.actOnEnded(ctx, order, by)
	}
	return err
}

// ActOnUnfinished carries out many actions in few commits, and gives the outcome of each.
func (e *Engine) ActOnUnfinished(ctx context.Context, orders []Order, by domain.Actor) []error {
	if !e.Available() {
		return slices.Repeat([]error{outbox.ErrUnavailable}, len(orders))
	}
	answers := make([]answer, len(orders))
	e.update(func() {
		for i, order := range orders {
			answers[i] = newAnswer()
			if m := e.fold.State.Message(order.Number); m != nil {
				e.core.ActOnMessage(m, order.Action, by, answers[i].done)
			} else {
				answers[i].done(core.ErrEnded)
			}
		}
	})
	outcomes := make([]error, len(orders))
	for i, a := range answers {
		outcomes[i] = e.await(ctx, a)
	}
	return outcomes
}

func (e *Engine) actOnEnded(ctx context.Context, order Order, by domain.Actor) error {
	e.reviving.Lock()
	defer e.reviving.Unlock()
	return e.lookups.Pin(ctx, order.Number, func() error { return e.actOnPinned(ctx, order, by) })
}

func (e *Engine) actOnPinned(ctx context.Context, order Order, by domain.Actor) error {
	history, err := e.History(ctx, order.Number)
	if err != nil {
		return err
	}
	key := domain.KeyOf(&history.Events[0])
	a, err := e.askOfGroup(ctx, key, func(done core.Done) { e.core.ActOnEnded(key, history.Message, order.Action, by, done) })
	if err != nil {
		return err
	}
	// The next action must see this one's events, even if its asker has left.
	return e.await(context.WithoutCancel(ctx), a)
}
