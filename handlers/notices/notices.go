// Package notices tells people, by mail or webhook, about the inbox, stuck messages and outages.
package notices

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"millrace/handlers/engine"
	"millrace/internal/config"
	"millrace/outbox"
	"millrace/projections"
)

// Run works for every entry of `notify` in the configuration in force, until ctx ends or the database fails.
func Run(ctx context.Context, e *engine.Engine, log *outbox.Log) error {
	configured := e.Config().Notify
	// What another node's configuration has added is left for a node that knows it.
	if e.HasLatestConfig() {
		if err := forgetAllBut(ctx, log.Pool(), slices.Collect(maps.Keys(configured))); err != nil {
			return err
		}
	}
	all, ctx := errgroup.WithContext(ctx)
	for name, rule := range configured {
		n := &notifier{
			rule: rule, engine: e, log: log, views: projections.NewViews(log.Pool()),
			store: &store{pool: log.Pool(), name: name}, queued: make(chan struct{}, 1),
		}
		all.Go(func() error { return n.run(ctx) })
	}
	return all.Wait()
}

// notifier runs one entry. Collecting and delivering meet only in the store, so neither waits for the other.
type notifier struct {
	rule   config.Notify
	engine *engine.Engine
	log    *outbox.Log
	views  *projections.Views
	store  *store
	queued chan struct{}

	updating sync.Mutex
	watch    *watch
	spoiled  error // why the watch may be ahead of the store, and so must not be saved
}

func (n *notifier) run(ctx context.Context) (err error) {
	// A new one begins at the configuration that brought it in, and not at the head, which may have moved on since.
	if n.watch, err = n.store.open(ctx, n.engine.Configured()); err != nil {
		return err
	}
	start := n.watch.Position
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return n.log.Follow(ctx, cursorPrefix+n.store.name, start, n.follow) })
	parts.Go(func() error { return n.keepTime(ctx) })
	parts.Go(func() error { return n.deliver(ctx) })
	return parts.Wait()
}
