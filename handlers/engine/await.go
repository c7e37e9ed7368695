package engine

import (
	"context"
	"slices"
	"time"

	"millrace/domain"
	"millrace/handlers/steps"
)

// deadlineGrace is how long past its deadline a caller waits for a message's
// outcome to be committed, so that it is told what really happened.
const deadlineGrace = 500 * time.Millisecond

// Completion is a message that was completed while a caller waited, with those of its bodies that were in memory.
type Completion struct {
	Message *domain.Message
	Bodies  steps.Bodies
}

// watcher is a caller that waits for a message. The fold's lock guards it.
type watcher struct {
	changed    chan struct{}
	message    *domain.Message // the state's own record, which it lets go of at the end
	completion *Completion
}

// Await returns once a message is no longer pending, or is past its deadline,
// or ctx has ended, or the engine has stopped. It gives the completion if it has
// seen one, and reports whether the deadline has passed.
func (e *Engine) Await(ctx context.Context, number domain.Number) (completion *Completion, overdue bool) {
	w := &watcher{changed: make(chan struct{}, 1)}
	defer e.watch(number, w)()
	for {
		completion, pending, expiry := e.standing(w)
		if !pending {
			return completion, false
		}
		var expired <-chan time.Time
		if expiry != 0 {
			left := expiry.Sub(e.lease.Now())
			if left <= 0 {
				return nil, true
			}
			expired = time.After(left)
		}
		select {
		case <-w.changed:
		case <-expired:
		case <-ctx.Done():
			return nil, false
		case <-e.stopped:
			return nil, false
		}
	}
}

// standing says whether a watcher must go on waiting, and until when at most.
func (e *Engine) standing(w *watcher) (completion *Completion, pending bool, expiry domain.Time) {
	e.fold.Lock()
	defer e.fold.Unlock()
	m := w.message
	if m == nil || m.State != domain.Pending {
		return w.completion, false, 0
	}
	if expiry = e.fold.State.Deadline(m); expiry != 0 && (m.Progress == nil || !m.Progress.Undoing) {
		expiry = expiry.Add(deadlineGrace)
	}
	return nil, true, expiry
}

// watch has a watcher told of each of a message's events, until stop is called.
func (e *Engine) watch(number domain.Number, w *watcher) (stop func()) {
	e.fold.Lock()
	defer e.fold.Unlock()
	w.message, e.watchers[number] = e.fold.State.Message(number), append(e.watchers[number], w)
	return func() {
		e.fold.Lock()
		defer e.fold.Unlock()
		if e.watchers[number] = slices.DeleteFunc(e.watchers[number], func(other *watcher) bool { return other == w }); len(e.watchers[number]) == 0 {
			delete(e.watchers, number)
		}
	}
}

// tellWatchers runs under the lock, after an event has been folded and while its message's bodies are still cached.
func (e *Engine) tellWatchers(event *domain.Event) {
	for _, w := range e.watchers[event.Message] {
		if _, completed := event.Data.(*domain.MessageCompleted); completed && w.message != nil {
			w.completion = &Completion{w.message.Clone(), e.bodies.cached(event.Message)}
		}
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
}
