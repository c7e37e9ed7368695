package projections

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// catchUpPatience is how long a list waits for the projections to reach its position.
const catchUpPatience = 5 * time.Second

// ErrBehind means that a position is in the log, but not yet in the projections.
var ErrBehind = errors.New("the lists have not reached that position yet")

// AsOf returns views whose inbox, causes and groups are as they stood after the event at a position.
func (v *Views) AsOf(ctx context.Context, position domain.Position) (*Views, error) {
	for end := time.Now().Add(catchUpPatience); ; time.Sleep(flushInterval / 8) {
		reached, err := v.position(ctx)
		switch {
		case err != nil:
			return nil, fmt.Errorf("look back to position %d: %w", position, err)
		case reached >= position:
			return &Views{pool: v.pool, asOf: &position}, nil
		case time.Now().After(end):
			return nil, ErrBehind
		}
	}
}

// Backends returns the backends at the view's position, how many messages waited for each, and that position.
func (v *Views) Backends(ctx context.Context) (backends map[string]domain.Backend, waiting map[string]int, position domain.Position, err error) {
	if position, err = v.position(ctx); err == nil {
		waiting, err = waitingAt(ctx, v.pool, position)
	}
	if err == nil {
		err = v.pool.QueryRow(ctx, `SELECT backends FROM millrace.past_backends WHERE position <= $1 ORDER BY position DESC LIMIT 1`, position).Scan(&backends)
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, 0, fmt.Errorf("list backends: %w", err)
	}
	return backends, waiting, position, nil
}

// BackendChanges lists the positions of the latest events that changed a backend.
func (v *Views) BackendChanges(ctx context.Context, limit int) ([]int64, error) {
	rows, _ := v.pool.Query(ctx, `SELECT position FROM millrace.past_backends ORDER BY position DESC LIMIT $1`, limit)
	positions, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, fmt.Errorf("list changes to backends: %w", err)
	}
	return positions, nil
}
