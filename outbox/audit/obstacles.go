package audit

import (
	"context"
	"fmt"
	"time"

	"millrace/domain"
	"millrace/outbox"
)

// obstacle says why a partition stays in the database.
type obstacle string

func (o obstacle) Error() string { return string(o) }

func (f file) obstacle(format string, args ...any) error {
	return obstacle(fmt.Sprintf("positions %d to %d stay, because ", f.first, f.end.Position) + fmt.Sprintf(format, args...))
}

// checkAge lets a partition go once the log has passed it, and it is sealed and old enough.
func checkAge(ctx context.Context, db querier, f file, before time.Time) error {
	var (
		head domain.Position
		at   *time.Time
	)
	sealed, err := lastSeal(ctx, db)
	if err != nil {
		return err
	}
	err = db.QueryRow(ctx, `SELECT coalesce(max(last), 0), (SELECT time FROM millrace.events WHERE position = $1) FROM millrace.heads`, f.end.Position).Scan(&head, &at)
	switch {
	case err != nil:
		return fmt.Errorf("read event %d: %w", f.end.Position, err)
	case head <= f.end.Position:
		return f.obstacle("their partition is still in use: the log ends at %d", head)
	case at == nil:
		return fmt.Errorf("the event at position %d was removed: run `millrace verify`", f.end.Position)
	case !at.Before(before):
		return f.obstacle("the last of them is from %s", at.UTC().Format(time.RFC3339))
	case sealed.Position < f.end.Position:
		return f.obstacle("they are not all sealed: start the hub")
	}
	return nil
}

// checkIdle lets a partition go once nobody needs its events. It counts those that are erased.
func checkIdle(ctx context.Context, db querier, f file) (erased int, err error) {
	var (
		unfinished, erasing *domain.Number
		reader              *string
	)
	// A reader of the log may look up the history of any message whose events it has yet to see.
	err = db.QueryRow(ctx, `
		SELECT least((SELECT min(number) FROM millrace.messages WHERE number <= $1 AND state IN ('pending', 'failed')),
		             (SELECT min(number) FROM millrace.waiting, unnest(numbers) AS number WHERE block <= $1 / $2 AND number <= $1)),
		       (`+unfinishedErasures+` LIMIT 1),
		       (SELECT name FROM (SELECT 'the projections have' AS name, position FROM millrace.snapshot
		                          UNION ALL SELECT 'the follower ' || name || ' has', position FROM millrace.cursors WHERE NOT dormant) reader
		        WHERE position < greatest($1, (SELECT max(position + run - 1) FROM millrace.events
		                                       WHERE position + run > $1 AND `+outbox.RunsOfMessages("$3", "$1")+` AND type <> 'message.duplicate'))
		        ORDER BY position LIMIT 1),
		       (SELECT count(*) FROM millrace.erased WHERE position BETWEEN $3 AND $1)`,
		f.end.Position, domain.BlockSize, f.first).Scan(&unfinished, &erasing, &reader, &erased)
	switch {
	case err != nil:
		return 0, fmt.Errorf("look for unfinished work before position %d: %w", f.end.Position, err)
	case unfinished != nil:
		return 0, f.obstacle("message %d has not ended: see `millrace explain %[1]d`", *unfinished)
	case erasing != nil:
		return 0, f.obstacle("message %d is being erased: the hub finishes that when it runs", *erasing)
	case reader != nil:
		return 0, f.obstacle("%s not caught up with their messages", *reader)
	}
	return erased, nil
}
