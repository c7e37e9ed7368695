package engine

import (
	"context"
	"slices"
	"time"

	"millrace/domain"
)

// deadlineGrace is how long past its deadline a caller waits for a message's
// outcome to be committed, so that it is told what really happened.
const deadlineGrace = 500 * time.Millisecond

// Await returns once a message is no longer pending, or is past its deadline,
// or ctx has ended, or the engine has stopped. It reports whether the deadline has passed.
func (e *Engine) Await(ctx context.Context, number domain.Number) (overdue bool) {
	changed := make(chan struct{}, 1)
	defer e.watch(number, changed)()
	for {
		pending, undoing, deadline := e.standing(number)
		if !pending {
			return false
		}
		var expired <-chan time.Time
		if deadline != 0 {
			left := deadline.Sub(e.lease.Now())
			if !undoing {
				left += deadlineGrace
			}
			if left <= 0 {
				return true
			}
			expired = time.After(left)
		}
		select {
		case <-changed:
		case <-expired:
		case <-ctx.Done():
			return false
		case <-e.stopped:
			return false
		}
	}
}

func (e *Engine) standing(number domain.Number) (pending, undoing bool, deadline domain.Time) {
	e.fold.Lock()
	defer e.fold.Unlock()
	m := e.fold.State.Message(number)
	if m == nil || m.State != domain.Pending {
		return false, false, 0
	}
	return true, m.Progress != nil && m.Progress.Undoing, e.fold.State.Deadline(m)
}

// watch signals changed at each of a message's events, until stop is called.
func (e *Engine) watch(number domain.Number, changed chan struct{}) (stop func()) {
	e.fold.Lock()
	defer e.fold.Unlock()
	e.watchers[number] = append(e.watchers[number], changed)
	return func() {
		e.fold.Lock()
		defer e.fold.Unlock()
		if e.watchers[number] = slices.DeleteFunc(e.watchers[number], func(c chan struct{}) bool { return c == changed }); len(e.watchers[number]) == 0 {
			delete(e.watchers, number)
		}
	}
}
