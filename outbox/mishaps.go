package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// LastCrash is when shards were last taken from a node that had not handed them over, or nil if that was not within a period.
func (l *Log) LastCrash(ctx context.Context, within time.Duration) (at *time.Time, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT max(time) FROM (SELECT time, data FROM millrace.events WHERE type = 'shards.taken' ORDER BY position DESC LIMIT 100) latest
		WHERE data->>'crashed' = 'true' AND time > now() - make_interval(secs => $1)`, within.Seconds()).Scan(&at)
	if err != nil {
		return nil, fmt.Errorf("look for a node that crashed: %w", err)
	}
	return at, nil
}

// Undelivered is the notices of one entry under `notify` that wait to be sent.
type Undelivered struct {
	Notifier string
	Count    int
	Since    time.Time
}

// UndeliveredNotices lists the notifiers with a notice that was refused, or has waited for longer than patience.
func (l *Log) UndeliveredNotices(ctx context.Context, patience time.Duration) ([]Undelivered, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT notifier, count, since
		FROM (SELECT notifier, count(*), min(number) AS number, max(refused) AS refused FROM millrace.notices GROUP BY notifier) waiting
		CROSS JOIN LATERAL (
			SELECT (content->>'time')::timestamptz AS since FROM millrace.notices WHERE notifier = waiting.notifier AND number = waiting.number) oldest
		WHERE refused IS NOT NULL OR since < now() - make_interval(secs => $1) ORDER BY notifier`, patience.Seconds())
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Undelivered])
	if err != nil {
		return nil, fmt.Errorf("look for undelivered notices: %w", err)
	}
	return all, nil
}
