package outbox

import (
	"context"
	"fmt"
	"slices"

	"millrace/domain"
)

// Histories reads the events of many messages before a position, in the log's
// order, without bodies. It leaves out duplicates, which change nothing and have no limit.
func (l *Log) Histories(ctx context.Context, numbers []domain.Number, before domain.Position) ([]domain.Event, error) {
	var page []byte
	err := l.pool.QueryRow(ctx, `
		SELECT string_agg(record, '' ORDER BY position) FROM (
			SELECT position, `+recordOfEvent+` AS record FROM millrace.events
			WHERE position = ANY ($1) AND position BETWEEN $2 AND $3
			UNION ALL
			SELECT position, `+recordOfEvent+` FROM millrace.events
			WHERE message = ANY ($1) AND message <> position AND position BETWEEN $2 AND $3 AND type <> 'message.duplicate') history`,
		numbers, slices.Min(numbers), before-1).Scan(&page)
	if err != nil {
		return nil, fmt.Errorf("read the histories of %d messages: %w", len(numbers), err)
	}
	return decodePage(page)
}
