// Package subscriptions publishes chosen events to backends, in order and at least once.
package subscriptions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/domain"
	"millrace/handlers/courier"
	"millrace/handlers/engine"
	"millrace/internal/config"
	"millrace/outbox"
)

// recordTimeout is how long a delivery that has got through may take to record once the hub is stopping.
const recordTimeout = 2 * time.Second

// Run publishes for every subscription of the configuration in force, until ctx ends or the database fails.
func Run(ctx context.Context, e *engine.Engine, log *outbox.Log) error {
	configured := e.Config().Subscriptions
	if err := log.ShelveSubscriptions(ctx, slices.Collect(maps.Keys(configured))); err != nil {
		return err
	}
	all, ctx := errgroup.WithContext(ctx)
	for name, settings := range configured {
		p := &publisher{Subscription: settings, name: name, engine: e, log: log, progress: log.Subscriber(name)}
		p.courier = &courier.Courier{Engine: e, Backend: settings.Backend}
		for _, pattern := range settings.Types {
			p.types = append(p.types, domain.TypesMatching(pattern)...)
		}
		all.Go(func() error { return p.run(ctx) })
	}
	return all.Wait()
}

// publisher runs one subscription.
type publisher struct {
	config.Subscription
	name     string
	types    []domain.EventType
	engine   *engine.Engine
	log      *outbox.Log
	progress outbox.Subscriber
	courier  *courier.Courier

	hub     string
	sending domain.Position // the end of the last batch that was begun
}

func (p *publisher) run(ctx context.Context) (err error) {
	if p.hub, err = p.log.HubID(ctx); err != nil {
		return err
	}
	extent, err := p.log.Extent(ctx)
	if err != nil {
		return err
	}
	mark, err := p.progress.Open(ctx)
	if err != nil {
		return err
	}
	start := extent.After
	switch {
	case mark.Shelved != nil && *mark.Shelved < start:
		return p.progress.Failed(ctx, outbox.Setback{
			Cause: fmt.Sprintf("Events %d to %d were archived while the subscription was out of the configuration", *mark.Shelved+1, start),
			Fix:   "To go on without them, give the subscription a new name.",
		})
	case mark.Shelved != nil:
		start = *mark.Shelved
	case p.From == config.FromNow:
		start = max(start, p.engine.Configured()) // not the head, which may have moved on since
	}
	p.sending = mark.Sending
	return p.progress.Follow(ctx, start, p.publish)
}

func (p *publisher) chooses(e *domain.Event) bool {
	return (p.types == nil || slices.Contains(p.types, e.Data.Type())) && (p.Flows == nil || slices.Contains(p.Flows, e.Flow))
}

func (p *publisher) publish(ctx context.Context, events []domain.Event) error {
	var records []domain.Record
	for i := range events {
		if p.chooses(&events[i]) {
			records = append(records, events[i].Record())
		}
	}
	for len(records) > 0 {
		batch, err := p.deliver(ctx, records)
		if err != nil {
			return err
		}
		recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
		err = p.progress.Delivered(recording, batch[len(batch)-1].Position)
		cancel()
		if err != nil {
			return err
		}
		records = records[len(batch):]
	}
	return nil
}

// begin cuts the next batch. One that was under way at a crash or a reload ends
// where it did then, however the log has grown, and so keeps its bytes and its key.
func (p *publisher) begin(ctx context.Context, records []domain.Record) (batch []domain.Record, err error) {
	batch = records[:min(len(records), p.Batch)]
	if later := slices.IndexFunc(batch, func(r domain.Record) bool { return r.Position > p.sending }); later > 0 {
		batch = batch[:later]
	}
	if err := p.log.WithoutErasedHeaders(ctx, batch); err != nil {
		return nil, err
	}
	if p.Bodies {
		if batch, err = p.log.WithBodies(ctx, batch); err != nil {
			return nil, err
		}
	}
	if last := batch[len(batch)-1].Position; p.Batch > 1 && last != p.sending {
		p.sending, err = last, p.progress.Sending(ctx, last)
	}
	return batch, err
}
