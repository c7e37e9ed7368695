package outbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// Cursor is where a named follower of the log began, and how far it has got.
type Cursor struct{ Origin, Position domain.Position }

// Cursor reads a follower's cursor. A new name begins after start, and
// one that was shelved goes on with what has not been archived since.
func (l *Log) Cursor(ctx context.Context, name string, start domain.Position) (cursor Cursor, err error) {
	err = pgx.BeginTxFunc(ctx, l.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// An archive that is being recorded would not see this cursor, and would pass it.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock_shared(`+ArchiveLock+`)`); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `
			INSERT INTO millrace.cursors AS c (name, origin, position) SELECT $1, start, start FROM greatest($2, millrace.archived()) AS start
			ON CONFLICT (name) DO UPDATE SET dormant = false, position = greatest(c.position, CASE WHEN c.dormant THEN millrace.archived() END)
			RETURNING origin, position`, name, start).Scan(&cursor.Origin, &cursor.Position)
	})
	if err != nil {
		return cursor, fmt.Errorf("read the cursor of %s: %w", name, err)
	}
	return cursor, nil
}

// Shelve lets archiving pass a follower that is turned off, until [Log.Cursor] is next asked for it.
func (l *Log) Shelve(ctx context.Context, name string) error {
	if _, err := l.pool.Exec(ctx, `UPDATE millrace.cursors SET dormant = true WHERE name = $1`, name); err != nil {
		return fmt.Errorf("shelve the cursor of %s: %w", name, err)
	}
	return nil
}
