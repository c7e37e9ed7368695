package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// BackendChanges lists the positions of the latest events that changed a backend.
func (v *Views) BackendChanges(ctx context.Context, limit int) ([]int64, error) {
	rows, _ := v.pool.Query(ctx, `SELECT position FROM millrace.past_backends ORDER BY position DESC LIMIT $1`, limit)
	positions, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, fmt.Errorf("list changes to backends: %w", err)
	}
	return positions, nil
}
