package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// Polling is what the latest polls of a source showed.
type Polling struct {
	LastPoll   *time.Time // the last good one
	NextTry    *time.Time
	Cause, Fix string // empty if the last one was good
}

// Pollings reads those of every source that has ever been polled, by name.
func (l *Log) Pollings(ctx context.Context) (map[string]Polling, error) {
	rows, _ := l.pool.Query(ctx, `SELECT name, last_poll, next_try, cause, fix FROM millrace.sources`)
	var (
		all  = map[string]Polling{}
		name string
		p    Polling
	)
	_, err := pgx.ForEachRow(rows, []any{&name, &p.LastPoll, &p.NextTry, &p.Cause, &p.Fix}, func() error {
		all[name], p = p, Polling{}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the sources' last polls: %w", err)
	}
	return all, nil
}

// Polled records a good poll.
func (l *Log) Polled(ctx context.Context, source string) error {
	_, err := l.pool.Exec(ctx, `
		INSERT INTO millrace.sources (name, last_poll) VALUES ($1, now())
		ON CONFLICT (name) DO UPDATE SET last_poll = now(), next_try = NULL, cause = '', fix = ''`, source)
	if err != nil {
		return fmt.Errorf("record a poll of source %s: %w", source, err)
	}
	return nil
}

// PollFailed records why a poll failed, and how long it is until the next.
func (l *Log) PollFailed(ctx context.Context, source, cause, fix string, wait time.Duration) error {
	_, err := l.pool.Exec(ctx, `
		INSERT INTO millrace.sources (name, cause, fix, next_try) VALUES ($1, $2, $3, now() + make_interval(secs => $4))
		ON CONFLICT (name) DO UPDATE SET cause = $2, fix = $3, next_try = excluded.next_try`, source, cause, fix, wait.Seconds())
	if err != nil {
		return fmt.Errorf("record a failed poll of source %s: %w", source, err)
	}
	return nil
}

// SourceChanges reads the latest suspensions and resumptions of sources, newest first.
func (l *Log) SourceChanges(ctx context.Context, limit int) ([]domain.Record, error) {
	// The sum keeps the plan from walking the whole log backwards.
	rows, _ := l.pool.Query(ctx, `
		SELECT `+recordColumns+` FROM millrace.events WHERE type IN ('source.suspended', 'source.resumed')
		ORDER BY position + 0 DESC LIMIT $1`, limit)
	records, err := scanRecords(rows)
	if err != nil {
		return nil, fmt.Errorf("list changes to sources: %w", err)
	}
	return records, nil
}
