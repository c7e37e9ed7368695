package outbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/jackc/pgx/v5/stdlib"

	"millrace/domain"
	"millrace/internal/progress"
)

// Consumer takes the next events of the log. Those read from the database have
// no bodies. It must keep no pointer into the slice. An error ends the feed.
type Consumer func(ctx context.Context, events []domain.Event) error

// Feed publishes the log to one consumer: every event once, in order, a page at a time.
type Feed struct {
	log      *Log
	consume  Consumer
	wake     chan struct{}
	position progress.Mark[domain.Position]
	// patient stops it reading ahead. A page read ahead holds a connection and a
	// transaction until the consumer takes it, which for one that waits out an outage is hours.
	patient bool
	eager   atomic.Bool

	delivering sync.Mutex
	last       atomic.Pointer[delivery]
}

type delivery struct {
	Seen
	at time.Time
}

// Feed starts after a position. Nothing is published until it runs.
func (l *Log) Feed(after domain.Position, consume Consumer) *Feed {
	f := &Feed{log: l, consume: consume, wake: make(chan struct{}, 1)}
	f.position.Advance(after)
	f.last.Store(&delivery{Seen{Position: after}, time.Now()})
	return f
}

// Position is the last event that the consumer has taken.
func (f *Feed) Position() domain.Position { return f.position.Load() }

// Seen is that event with its time.
func (f *Feed) Seen() Seen { return f.last.Load().Seen }

// Expect says whether other nodes append. If so, the feed looks often while the log is busy, and less often as it falls quiet.
func (f *Feed) Expect(others bool) { f.eager.Store(others) }

// pause is how long to wait before looking for new events again.
func (f *Feed) pause() time.Duration {
	if !f.eager.Load() {
		return pollInterval
	}
	return min(max(time.Since(f.last.Load().at)/8, eagerPoll), quietPoll)
}

// CatchUp returns once the consumer has taken every event that has been committed so far.
func (f *Feed) CatchUp(ctx context.Context) error {
	head, err := f.log.Head(ctx)
	if err != nil {
		return err
	}
	return f.Await(ctx, head)
}

// Await returns once the consumer has taken the event at a position.
func (f *Feed) Await(ctx context.Context, position domain.Position) error {
	if f.Position() >= position {
		return nil
	}
	select {
	case f.wake <- struct{}{}:
	default:
	}
	return f.position.Await(ctx, position)
}

// Watch is [Feed.Await] for a position that may not exist yet, so it does not hurry the feed.
func (f *Feed) Watch(ctx context.Context, position domain.Position) error {
	return f.position.Await(ctx, position)
}

// Run publishes until ctx ends or the consumer fails. It holds one of the log's connections while it reads.
func (f *Feed) Run(ctx context.Context) error {
	db := stdlib.OpenDBFromPool(f.log.pool)
	defer db.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader := &pageReader{feed: f, ctx: ctx}
	noDeadline := 24 * time.Hour
	subscriber, err := wsql.NewSubscriber(db, wsql.SubscriberConfig{
		SchemaAdapter: reader, OffsetsAdapter: reader, BackoffManager: reader, AckDeadline: &noDeadline,
	}, watermill.NopLogger{})
	if err != nil {
		return fmt.Errorf("subscribe to the log: %w", err)
	}
	pages, err := subscriber.Subscribe(ctx, "events")
	if err != nil {
		return fmt.Errorf("subscribe to the log: %w", err)
	}
	for page := range pages {
		// The offset lives in memory, so acknowledging first loses nothing. It ends
		// the read's transaction, and lets the next page be read meanwhile.
		page.Ack()
		var events []domain.Event
		if events, err = decodePage(page.Payload); err == nil {
			err = f.deliver(ctx, events)
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = ctx.Err()
	}
	cancel()
	return errors.Join(err, subscriber.Close())
}

// offer publishes a page that this node has just committed, without reading it
// back, unless someone else's events come before it.
func (f *Feed) offer(ctx context.Context, events []domain.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := f.deliver(ctx, events); err != nil {
		return err
	}
	return f.Await(ctx, events[len(events)-1].Position)
}

// deliver hands over the part of a page that comes next, if it has one.
func (f *Feed) deliver(ctx context.Context, events []domain.Event) error {
	f.delivering.Lock()
	defer f.delivering.Unlock()
	seen := f.Position() + 1 - events[0].Position
	if seen < 0 || int(seen) >= len(events) {
		return nil
	}
	if last := f.Seen(); seen > 0 && last.Time != 0 && events[seen-1].Time != last.Time {
		return fmt.Errorf("%w: event %d is not the one that this node has seen", ErrRewound, last.Position)
	}
	if err := f.consume(ctx, events[seen:]); err != nil {
		return err
	}
	last := &events[len(events)-1]
	f.last.Store(&delivery{Seen{last.Position, last.Time}, time.Now()})
	f.position.Advance(last.Position)
	return nil
}
