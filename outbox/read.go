package outbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

const eventColumns = `position, time, coalesce(message, 0), version, type,
	coalesce(flow, ''), coalesce("group", ''), coalesce(id, ''), coalesce(actor, ''), data::text`

// scanEvent reads eventColumns and a body.
func scanEvent(row pgx.CollectableRow) (domain.Event, error) {
	var (
		e         domain.Event
		at        time.Time
		version   int
		eventType domain.EventType
		data      []byte
	)
	err := row.Scan(&e.Position, &at, &e.Message, &version, &eventType, &e.Flow, &e.Group, &e.ID, &e.Actor, &data, &e.Body)
	if err != nil {
		return e, err
	}
	e.Time = domain.At(at)
	if e.Data, err = domain.DecodeData(eventType, version, data); err != nil {
		return e, fmt.Errorf("event %d: %w", e.Position, err)
	}
	return e, nil
}

// EventsAt reads the events at some positions, without bodies, as a transaction sees them.
func EventsAt(ctx context.Context, tx pgx.Tx, positions []int64) ([]domain.Event, error) {
	var page []byte
	err := tx.QueryRow(ctx, `SELECT string_agg(`+recordOfEvent+`, '') FROM millrace.events WHERE position = ANY ($1) AND position BETWEEN $2 AND $3`,
		positions, slices.Min(positions), slices.Max(positions)).Scan(&page)
	if err != nil {
		return nil, fmt.Errorf("read events from %d on: %w", positions[0], err)
	}
	return decodePage(page)
}

// History reads a message's events in order, without bodies. It is empty if there is
// no such message, and fails with an [ArchivedError] if its first event has left the database.
func (l *Log) History(ctx context.Context, number domain.Number) ([]domain.Event, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+eventColumns+`, NULL::bytea FROM millrace.history($1::bigint) ORDER BY position`, number)
	events, err := pgx.CollectRows(rows, scanEvent)
	if err != nil {
		return nil, fmt.Errorf("read the history of message %d: %w", number, err)
	}
	if len(events) == 0 || events[0].Position != domain.Position(number) {
		return nil, l.Kept(ctx, domain.Position(number))
	}
	return events, nil
}

// Bodies reads the bodies of events. An event without one maps to nil.
func (l *Log) Bodies(ctx context.Context, positions []domain.Position) (map[domain.Position][]byte, error) {
	rows, _ := l.pool.Query(ctx, `SELECT position, body FROM millrace.events WHERE position = ANY ($1)`, positions)
	bodies := make(map[domain.Position][]byte, len(positions))
	var (
		position domain.Position
		body     []byte
	)
	_, err := pgx.ForEachRow(rows, []any{&position, &body}, func() error {
		bodies[position] = body
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read bodies from the log: %w", err)
	}
	return bodies, nil
}

// Histories reads the events of many messages before a position, in the log's
// order, without bodies. It leaves out duplicates, which change nothing and have no limit.
func (l *Log) Histories(ctx context.Context, numbers []domain.Number, before domain.Position) ([]domain.Event, error) {
	var page []byte
	err := l.pool.QueryRow(ctx, `
		SELECT string_agg(`+recordOfEvent+`, '' ORDER BY position) FROM millrace.history(VARIADIC $1::bigint[])
		WHERE position < $2 AND type <> 'message.duplicate'`, numbers, before).Scan(&page)
	if err != nil {
		return nil, fmt.Errorf("read the histories of %d messages: %w", len(numbers), err)
	}
	return decodePage(page)
}
