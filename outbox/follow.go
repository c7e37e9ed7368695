package outbox

import (
	"context"
	"fmt"

	"millrace/domain"
)

// Follow publishes the log to a consumer that has a name and a stored cursor,
// until ctx ends or the consumer fails. The cursor moves after each page, so a
// crash repeats a page at most and loses none. A new name begins after start.
func (l *Log) Follow(ctx context.Context, name string, start domain.Position, consume Consumer) error {
	cursor, err := l.Cursor(ctx, name, start)
	if err != nil {
		return err
	}
	feed := l.Feed(cursor.Position, func(ctx context.Context, events []domain.Event) error {
		if err := consume(ctx, events); err != nil {
			return err
		}
		_, err := l.pool.Exec(ctx, `UPDATE millrace.cursors SET position = $2 WHERE name = $1 AND position < $2`, name, events[len(events)-1].Position)
		if err != nil {
			return fmt.Errorf("move the cursor of %s: %w", name, err)
		}
		return nil
	})
	feed.patient = true
	return feed.Run(ctx)
}
