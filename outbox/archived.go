package outbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// ArchiveLock is the key of the advisory lock that an archive takes to move the
// start of the log, and that whoever relies on old events shares.
const ArchiveLock = `1296649292, 40`

// ArchivedError says that what was asked for has left the database.
type ArchivedError struct{ Position, UpTo domain.Position }

func (e *ArchivedError) Error() string {
	return fmt.Sprintf("position %d is archived: the database holds the events and messages after %d, and the earlier ones are in the files that `millrace archive` wrote",
		e.Position, e.UpTo)
}

// Archived is the last position that has left the database, or zero.
func (l *Log) Archived(ctx context.Context) (upTo domain.Position, err error) {
	if err := l.pool.QueryRow(ctx, `SELECT millrace.archived()`).Scan(&upTo); err != nil {
		return 0, fmt.Errorf("read where the log's archive ends: %w", err)
	}
	return upTo, nil
}

// Kept fails with an [ArchivedError] if a position has left the database.
func (l *Log) Kept(ctx context.Context, position domain.Position) error {
	upTo, err := l.Archived(ctx)
	if err == nil && position >= 1 && position <= upTo {
		return &ArchivedError{position, upTo}
	}
	return err
}

// Pin keeps a message from being archived while act runs. It fails with an [ArchivedError] if that is too late.
func (l *Log) Pin(ctx context.Context, number domain.Number, act func() error) error {
	tx, err := l.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err == nil {
		defer tx.Rollback(context.WithoutCancel(ctx)) //nolint:errcheck // a broken connection frees the lock too
		_, err = tx.Exec(ctx, `SELECT pg_advisory_xact_lock_shared(`+ArchiveLock+`)`)
	}
	if err != nil {
		return fmt.Errorf("keep message %d from being archived: %w", number, err)
	}
	if err := l.Kept(ctx, domain.Position(number)); err != nil {
		return err
	}
	return act()
}
