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
	"millrace/handlers/lookups"
	"millrace/handlers/steps"
	"millrace/outbox"
	"millrace/projections"
)

// Engine folds the whole log, and runs the shards that its node holds, for as long as one lease lasts.
type Engine struct {
	// Both are set before [Engine.Run].
	Telemetry Telemetry
	// Duties does what runs once in the hub, until ctx ends. It is called whenever this node holds the control shard.
	Duties func(ctx context.Context)

	lease    *outbox.Lease
	lookups  *outbox.Log
	fold     *projections.Fold
	feed     *outbox.Feed
	appender *outbox.Appender
	router   *router
	bodies   *bodyStore
	flows    steps.Flows
	scopes   steps.Scopes

	valueMaps lookups.Cache

	// Guarded by the fold's lock.
	core     *core.Core
	timer    *time.Timer
	timerAt  domain.Time
	watchers map[domain.Number][]*watcher
	drained  bool    // of a stopping node: every call is on record
	led      bool    // it writes the projections
	proposed *loaded // on its way to the log

	peers peers

	inForce atomic.Pointer[runtime]
	// configuring makes changes to this node's configuration take turns.
	configuring sync.Mutex
	// reviving makes actions on ended messages take turns.
	reviving sync.Mutex

	calls    context.Context // ends when running calls must be cut off
	cutCalls context.CancelFunc
	stopped  chan struct{}
}

// New loads the snapshot. Call [Engine.Run], and beside it [Engine.CatchUp], [Engine.Configure] and [Engine.Begin].
// Callers' reads go through lookups, so that however many there are, no append or renewal waits for a connection.
func New(ctx context.Context, log, lookups *outbox.Log, store *projections.Store, lease *outbox.Lease) (*Engine, error) {
	fold, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		lease: lease, lookups: lookups, fold: fold, bodies: newBodyStore(log),
		core: core.New(fold.State, lease.Epoch, newBreaker), watchers: map[domain.Number][]*watcher{}, stopped: make(chan struct{}),
	}
	if e.router, err = newRouter(e.work); err != nil {
		return nil, err
	}
	e.peers.nudge, e.peers.left, e.peers.claims = make(chan struct{}, 1), make(chan struct{}), map[string]claim{}
	fold.InUse, fold.Writes = e.core.InUse, func() bool { return e.led }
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
	parts.Go(func() error { return e.appender.Run(ctx, decider{e}) })
	parts.Go(func() error { return e.cooperate(ctx) })
	parts.Go(func() error {
		<-ctx.Done()
		e.update(e.core.Stop)
		close(e.stopped)
		e.cutCalls()
		e.timer.Stop()
		return e.router.close()
	})
	err := parts.Wait()
	if inForce := e.inForce.Load(); inForce != nil {
		inForce.close()
	}
	return err
}

// CatchUp returns once the tail of the log has been folded.
func (e *Engine) CatchUp(ctx context.Context) error {
	if err := e.feed.CatchUp(ctx); err != nil {
		return fmt.Errorf("read the tail of the log: %w", err)
	}
	return nil
}

// Available reports whether the engine can take work now.
func (e *Engine) Available() bool { return e.lease.Healthy() && e.appender.Available() }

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
	if e.peers.stopping.Load() && e.core.Drained() != e.drained {
		e.drained = !e.drained
		e.peers.hurry()
	}
	e.fold.Unlock()
	if next.Decide {
		e.appender.Wake()
	}
	e.bodies.fetchAhead(next.Upcoming)
	return next.Jobs
}

// apply is the feed's consumer.
func (e *Engine) apply(ctx context.Context, events []domain.Event) error {
	e.bodies.remember(events)
	defer e.bodies.forget(events)
	e.followResumptions(events)
	verbose := slog.Default().Enabled(ctx, slog.LevelDebug)
	return e.fold.Apply(ctx, events, func(event *domain.Event, g *domain.Group) {
		e.core.Applied(event, g)
		e.tellWatchers(event)
		if event.Message == 0 {
			e.noteControl(event)
		} else if verbose {
			logEvent(event, e.fold.State.Message(event.Message))
		}
	})
}

// noteControl runs under the lock, after an event that is about no message.
func (e *Engine) noteControl(event *domain.Event) {
	switch data := event.Data.(type) {
	case *domain.ConfigApplied:
		e.followConfig(data)
	case *domain.LookupsRefreshed:
		e.valueMaps.Refresh(data)
	case *domain.ShardsTaken, *domain.ShardsReleased:
		e.noteShards()
	}
	report(event)
}

// decider lets the appender ask for the core's decisions.
type decider struct{ *Engine }

func (d decider) Decide() (decisions outbox.Decisions) {
	d.update(func() {
		decisions = outbox.Decisions{Events: d.core.Decide(d.lease.Now()), Config: d.fold.State.Control.Config}
		if len(decisions.Events) == 0 {
			return
		}
		if config, configures := decisions.Events[0].Data.(*domain.ConfigApplied); configures {
			decisions.Quiet = d.fold.State.Undermines(config)
		}
	})
	return decisions
}

func (d decider) Refused() { d.update(d.core.Refuse) }

func (d decider) Committed() { d.update(d.core.Committed) }
