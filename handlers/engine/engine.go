// Package engine is the loop around the domain. It commits the core's
// decisions, folds the log back into it, and has Watermill routers make the
// calls that it hands out.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/handlers/steps"
	"millrace/outbox"
	"millrace/projections"
)

// Engine runs the shards of one lease.
type Engine struct {
	Telemetry Telemetry // set before [Engine.Run]

	lease    *outbox.Lease
	lookups  *outbox.Log
	fold     *projections.Fold
	feed     *outbox.Feed
	appender *outbox.Appender
	router   *router
	bodies   *bodyStore
	flows    steps.Flows
	scopes   steps.Scopes

	// Guarded by the fold's lock.
	core     *core.Core
	timer    *time.Timer
	timerAt  domain.Time
	watchers map[domain.Number][]chan struct{}
	drained  chan struct{} // set by Drain; closed once nothing is out

	inForce atomic.Pointer[runtime]
	// configuring is held to change the configuration, and shared from reading a flow until its messages are committed.
	configuring sync.RWMutex
	// reviving makes actions on ended messages take turns.
	reviving sync.Mutex

	calls    context.Context // ends when running calls must be cut off
	cutCalls context.CancelFunc
	stopped  chan struct{}
}

// New loads the snapshot. Call [Engine.Run], and beside it [Engine.CatchUp] and then [Engine.Configure].
// Callers' reads go through lookups, so that however many there are, no append or renewal waits for a connection.
func New(ctx context.Context, log, lookups *outbox.Log, store *projections.Store, lease *outbox.Lease) (*Engine, error) {
	fold, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		lease: lease, lookups: lookups, fold: fold, bodies: newBodyStore(log),
		core: core.New(fold.State, newBreaker), watchers: map[domain.Number][]chan struct{}{}, stopped: make(chan struct{}),
	}
	if e.router, err = newRouter(e.work); err != nil {
		return nil, err
	}
	fold.InUse = e.core.InUse
	e.feed = log.Feed(fold.State.Position, e.apply)
	e.appender = log.Appender(e.feed, lease.Fence())
	e.calls, e.cutCalls = context.WithCancel(context.WithoutCancel(ctx))
	e.timer = time.AfterFunc(time.Hour, func() { e.update(func() { e.timerAt = 0 }) })
	return e, nil
}

// Run works until ctx ends or this node may no longer write.
func (e *Engine) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return e.feed.Run(ctx) })
	parts.Go(func() error { return e.fold.Run(ctx) })
	parts.Go(func() error { return e.bodies.run(ctx) })
	parts.Go(func() error { return e.router.run() })
	parts.Go(func() error {
		if err := e.feed.Await(ctx, e.lease.Taken); err != nil {
			return err
		}
		return e.appender.Run(ctx, decider{e})
	})
	parts.Go(func() error {
		<-ctx.Done()
		e.update(e.core.Stop)
		close(e.stopped)
		e.cutCalls()
		e.timer.Stop()
		return e.router.close()
	})
	return parts.Wait()
}

// CatchUp returns once the tail of the log, up to the takeover, has been folded.
func (e *Engine) CatchUp(ctx context.Context) error {
	if err := e.feed.Await(ctx, e.lease.Taken); err != nil {
		return fmt.Errorf("read the tail of the log: %w", err)
	}
	return nil
}

// Available reports whether the engine can take work now.
func (e *Engine) Available() bool { return e.lease.Healthy() && e.appender.Available() }

// Drain starts no more calls and waits for the running ones to be recorded.
// Those still running after grace are cut off, and recorded as unknown.
func (e *Engine) Drain(ctx context.Context, grace time.Duration) error {
	drained := make(chan struct{})
	e.update(func() {
		e.core.Stop()
		e.drained = drained
	})
	defer time.AfterFunc(grace, e.cutCalls).Stop()
	select {
	case <-drained:
		return nil
	case <-e.stopped:
		return ErrStopped
	case <-ctx.Done():
		return fmt.Errorf("record the last calls: %w", ctx.Err())
	}
}

// Sync returns once the lists show everything that has happened so far.
func (e *Engine) Sync(ctx context.Context) error { return e.fold.Sync(ctx) }

// Outdated is closed once the snapshot has changed under this engine, which must then make way for a new one.
func (e *Engine) Outdated() <-chan struct{} { return e.fold.Outdated() }

// update makes a change under the lock, and then does what the core asks for.
func (e *Engine) update(change func()) {
	for _, job := range e.advance(change) {
		e.router.route(job)
	}
}

// advance is update for a caller that sees to the jobs itself.
func (e *Engine) advance(change func()) []*core.Job {
	e.fold.Lock()
	change()
	now := e.lease.Now()
	next := e.core.Advance(now)
	if next.WakeAt != 0 && (e.timerAt == 0 || next.WakeAt < e.timerAt) {
		e.timerAt = next.WakeAt
		e.timer.Reset(next.WakeAt.Sub(now))
	}
	if e.drained != nil && e.core.Drained() {
		close(e.drained)
		e.drained = nil
	}
	e.fold.Unlock()
	if next.Decide {
		e.appender.Wake()
	}
	return next.Jobs
}

// apply is the feed's consumer.
func (e *Engine) apply(ctx context.Context, events []domain.Event) error {
	e.bodies.remember(events)
	verbose := slog.Default().Enabled(ctx, slog.LevelDebug)
	return e.fold.Apply(ctx, events, func(event *domain.Event, g *domain.Group) {
		e.core.Applied(event, g)
		for _, watcher := range e.watchers[event.Message] {
			select {
			case watcher <- struct{}{}:
			default:
			}
		}
		if event.Message == 0 {
			report(event)
		} else if verbose {
			logEvent(event, e.fold.State.Message(event.Message))
		}
	})
}

// decider lets the appender ask for the core's decisions.
type decider struct{ *Engine }

func (d decider) Decide() (events []domain.Event) {
	d.update(func() { events = d.core.Decide(d.lease.Now()) })
	return events
}

func (d decider) Committed() { d.update(d.core.Committed) }
