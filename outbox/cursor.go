package outbox

import (
	"context"
	"fmt"

	"millrace/domain"
)

// Cursor is where a named follower of the log began, and how far it has got.
type Cursor struct{ Origin, Position domain.Position }

// Cursor reads a follower's cursor. A new name begins after start.
func (l *Log) Cursor(ctx context.Context, name string, start domain.Position) (cursor Cursor, err error) {
	err = l.pool.QueryRow(ctx, `
		INSERT INTO millrace.cursors AS c (name, origin, position) SELECT $1, start, start FROM greatest($2, millrace.archived()) AS start
		ON CONFLICT (name) DO UPDATE SET position = c.position RETURNING origin, position`, name, start).Scan(&cursor.Origin, &cursor.Position)
	if err != nil {
		return cursor, fmt.Errorf("read the cursor of %s: %w", name, err)
	}
	return cursor, nil
}
