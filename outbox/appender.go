package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"millrace/domain"
)

// ErrUnavailable means that the database is away. A submission that gets it
// may yet be committed, as when any reply is lost.
var ErrUnavailable = errors.New("the database is not available")

// An append takes no further submission once it holds this much. One submission is never split. Every group
// waits for an append between two calls, so longer ones would let intake outrun delivery.
const (
	batchEvents = 500
	batchBytes  = 8 << 20
)

const holdTime = 100 * time.Millisecond

// Decider adds the engine's decisions to each append. They are asked for at
// the last moment, when every earlier append has been applied.
type Decider interface {
	// Decide returns the events that the committed state calls for.
	Decide() Decisions
	// Committed says that those events are in the log and have been published.
	Committed()
	// Refused says instead that the log did not take them, and that what stood in their way has been published.
	Refused()
}

// Decisions are events, and what they rest on.
type Decisions struct {
	Events []domain.Event
	Config domain.Position // the configuration in force
	Quiet  []string        // flows that must have no event between the decision and its commit
}

// Appender is a node's group commit: whatever is waiting when one append ends
// goes into the next. It has no timer, so an idle hub commits at once.
type Appender struct {
	log   channel
	feed  *Feed
	fence Fence
	wake  chan struct{}
	spare []domain.Event // an empty buffer for the next batch

	mu      sync.Mutex
	waiting []*submission
	refusal error // why submissions are turned away, if they are
}

type submission struct {
	config domain.Position
	events []domain.Event
	done   chan error
	told   bool
}

func (s *submission) tell(err error) {
	if !s.told {
		s.told = true
		s.done <- err
	}
}

func tell(submissions []*submission, err error) {
	for _, s := range submissions {
		s.tell(err)
	}
}

// Appender appends under a fence, and hands each committed page to feed.
func (l *Log) Appender(feed *Feed, fence Fence) *Appender {
	return &Appender{log: channel{Log: l}, feed: feed, fence: fence, wake: make(chan struct{}, 1)}
}

// Submit commits events together and, on success, completes them in place:
// positions, and what became of each accepted message. They have been
// published when it returns. It fails with [ErrStale] unless the configuration
// that they were made under is still in force.
func (a *Appender) Submit(config domain.Position, events []domain.Event) error {
	s := &submission{config: config, events: events, done: make(chan error, 1)}
	a.mu.Lock()
	refusal := a.refusal
	if refusal == nil {
		a.waiting = append(a.waiting, s)
	}
	a.mu.Unlock()
	if refusal != nil {
		return refusal
	}
	a.Wake()
	return <-s.done
}

// Wake says that the decider may have something to decide.
func (a *Appender) Wake() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// Available reports whether submissions are being taken.
func (a *Appender) Available() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refusal == nil
}

// Run appends until ctx ends or this node may no longer write.
func (a *Appender) Run(ctx context.Context, decider Decider) error {
	defer a.refuse(ErrUnavailable)
	defer a.log.release()
	for ctx.Err() == nil {
		known, decisions := a.feed.Seen(), decider.Decide()
		var submissions []*submission
		if len(decisions.Events) == 0 || weightOf(&decisions.Events[0]) != configuring {
			submissions = a.take(decisions.Config)
		}
		if len(decisions.Events) == 0 && len(submissions) == 0 {
			a.rest(ctx)
			continue
		}
		switch err := a.commit(ctx, known, decisions, submissions); {
		case err == nil:
			decider.Committed()
		case errors.Is(err, ErrStale):
			decider.Refused()
		default:
			tell(submissions, ErrUnavailable)
			return err
		}
	}
	return ctx.Err()
}

// rest waits to be woken. Before long it hands back its connection, since the pool checks one that has been idle.
func (a *Appender) rest(ctx context.Context) {
	for pause := time.After(holdTime); ; a.log.release() {
		select {
		case <-pause:
		case <-a.wake:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (a *Appender) take(config domain.Position) []*submission {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = slices.DeleteFunc(a.waiting, func(s *submission) bool {
		if s.config != config {
			s.tell(ErrStale)
		}
		return s.config != config
	})
	taken, events, bytes := 0, 0, 0
	for ; taken < len(a.waiting) && events < batchEvents && bytes < batchBytes; taken++ {
		events += len(a.waiting[taken].events)
		bytes += bodyBytes(a.waiting[taken].events)
	}
	submissions := slices.Clone(a.waiting[:taken])
	a.waiting = slices.Delete(a.waiting, 0, taken)
	return submissions
}

func bodyBytes(events []domain.Event) (total int) {
	for i := range events {
		total += len(events[i].Body)
	}
	return total
}

// refuse turns away what waits, and what comes until it is called with nil.
func (a *Appender) refuse(reason error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refusal = reason
	if reason != nil {
		tell(a.waiting, reason)
		a.waiting = nil
	}
}

// reopen takes submissions again, once the database has answered.
func (a *Appender) reopen() {
	if !a.Available() {
		slog.Info("the database is back")
		a.refuse(nil)
	}
}
