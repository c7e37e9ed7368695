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

// getCurrent keeps an action from being refused for what another node has already changed.
func (e *Engine) getCurrent(ctx context.Context) error {
	switch {
	case !e.Available():
		return outbox.ErrUnavailable
	case e.peers.others.Load():
		return e.feed.CatchUp(ctx)
	default:
		return nil
	}
}

// Control carries out an action on the hub as a whole.
func (e *Engine) Control(ctx context.Context, action domain.ControlAction, by domain.Actor) error {
	if err := e.getCurrent(ctx); err != nil {
		return err
	}
	return e.ask(ctx, func(done core.Done) { e.core.Control(action, by, done) })
}

// ActOnGroup carries out an action on a group, which need not have had a message yet.
func (e *Engine) ActOnGroup(ctx context.Context, key domain.GroupKey, action domain.GroupAction, by domain.Actor) error {
	return e.dispatch(ctx, errand{By: by, Group: &groupOrder{key, domain.Portable[domain.GroupAction]{Action: action}}})[0]
}

// Order is one action on one message.
type Order struct {
	Number domain.Number
	Action domain.MessageAction
}

func errandOf(by domain.Actor, orders ...Order) errand {
	r := errand{By: by, Orders: make([]messageOrder, len(orders))}
	for i, order := range orders {
		r.Orders[i] = messageOrder{order.Number, domain.Portable[domain.MessageAction]{Action: order.Action}}
	}
	return r
}

// ActOnMessage carries out an action on a message.
func (e *Engine) ActOnMessage(ctx context.Context, order Order, by domain.Actor) error {
	r := errandOf(by, order)
	r.Ended = true
	return e.dispatch(ctx, r)[0]
}

// ActOnUnfinished carries out many actions in few commits, and gives the outcome of each.
func (e *Engine) ActOnUnfinished(ctx context.Context, orders []Order, by domain.Actor) []error {
	return e.dispatch(ctx, errandOf(by, orders...))
}

// doHere carries out the actions whose groups this node runs. The others end in a [core.ElsewhereError].
func (e *Engine) doHere(ctx context.Context, r errand) []error {
	if g := r.Group; g != nil {
		a, err := e.askOfGroup(ctx, g.Key, func(done core.Done) { e.core.ActOnGroup(g.Key, g.Action.Action, r.By, done) })
		if err == nil {
			err = e.await(ctx, a)
		}
		return []error{err}
	}
	answers := make([]answer, len(r.Orders))
	e.update(func() {
		for i, order := range r.Orders {
			answers[i] = newAnswer()
			if m := e.fold.State.Message(order.Number); m != nil {
				e.core.ActOnMessage(m, order.Action.Action, r.By, answers[i].done)
			} else {
				answers[i].done(core.ErrEnded)
			}
		}
	})
	outcomes := make([]error, len(answers))
	for i, a := range answers {
		if outcomes[i] = e.await(ctx, a); r.Ended && errors.Is(outcomes[i], core.ErrEnded) {
			outcomes[i] = e.actOnEnded(ctx, Order{r.Orders[i].Number, r.Orders[i].Action.Action}, r.By)
		}
	}
	return outcomes
}

func (e *Engine) actOnEnded(ctx context.Context, order Order, by domain.Actor) error {
	e.reviving.Lock()
	defer e.reviving.Unlock()
	return e.lookups.Pin(ctx, order.Number, func() error { return e.actOnPinned(ctx, order, by) })
}

func (e *Engine) actOnPinned(ctx context.Context, order Order, by domain.Actor) error {
	moves := e.peers.moves.Load()
	history, err := e.History(ctx, order.Number)
	if err != nil {
		return err
	}
	key := domain.KeyOf(&history.Events[0])
	a, err := e.askOfGroup(ctx, key, func(done core.Done) {
		if e.peers.moves.Load() != moves { // the group's last node may have cancelled or erased the message since it was read
			done(core.ElsewhereError{})
			return
		}
		e.core.ActOnEnded(key, history.Message, order.Action, by, done)
	})
	if err != nil {
		return err
	}
	// The next action must see this one's events, even if its asker has left.
	return e.await(context.WithoutCancel(ctx), a)
}
