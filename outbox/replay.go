package outbox

import (
	"context"
	"fmt"
	"time"

	"millrace/domain"
)

// pagesAhead is how many pages are read and decoded while the consumer is busy.
const pagesAhead = 3

// Pages hands a consumer the events after one position and up to another, in order and without bodies.
type Pages func(ctx context.Context, after, upTo domain.Position, consume Consumer) error

// Pages is [Pages] from the database. It fails at the first event that is missing.
func (l *Log) Pages(ctx context.Context, after, upTo domain.Position, consume Consumer) error {
	type page struct {
		events []domain.Event
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reading []chan page
	for after < upTo || len(reading) > 0 {
		for after < upTo && len(reading) <= pagesAhead {
			from, to, read := after, min(after+pageEvents, upTo), make(chan page, 1)
			go func() {
				events, err := l.wholePage(ctx, from, to)
				read <- page{events, err}
			}()
			after, reading = to, append(reading, read)
		}
		next := <-reading[0]
		if reading = reading[1:]; next.err != nil {
			return next.err
		}
		if err := consume(ctx, next.events); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) wholePage(ctx context.Context, after, upTo domain.Position) ([]domain.Event, error) {
	var page []byte
	err := l.pool.QueryRow(ctx, `
		SELECT string_agg(record, '') FROM (
			SELECT `+recordOfEvent+` AS record FROM millrace.events WHERE position > $1 AND position <= $2 ORDER BY position) page`,
		after, upTo).Scan(&page)
	if err != nil {
		return nil, fmt.Errorf("read events after %d: %w", after, err)
	}
	events, err := decodePage(page)
	if err != nil {
		return nil, err
	}
	for position := after + 1; position <= upTo; position++ {
		if i := int(position - after - 1); i >= len(events) || events[i].Position != position {
			return nil, fmt.Errorf("event %d is not in the log: `millrace verify` says whether it was archived or removed", position)
		}
	}
	return events, nil
}

// PositionAt is the last event recorded by a time, or zero. It fails with an [ArchivedError] if that one has left the database.
func (l *Log) PositionAt(ctx context.Context, at time.Time) (domain.Position, error) {
	kept, err := l.Extent(ctx)
	if err != nil {
		return 0, err
	}
	position, err := l.lastBefore(ctx, kept, at.Add(time.Microsecond))
	if err == nil && position == kept.After && position > 0 {
		err = &ArchivedError{position, position}
	}
	return position, err
}
