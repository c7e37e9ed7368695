package outbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"millrace/domain"
)

// ShareLimits lets change revise how the nodes share the hub's limits, and stores the result. If
// another node gets in first, change is called again: only its last revision counts.
func (l *Lease) ShareLimits(ctx context.Context, change func(*domain.Limits)) error {
	for {
		var (
			stored []byte
			nodes  []domain.Epoch
		)
		limits := domain.Limits{Claims: map[string]domain.Claims{}, Paces: map[string]domain.Time{}}
		err := l.log.pool.QueryRow(ctx, `SELECT shares, ARRAY(SELECT epoch FROM millrace.tenures) FROM millrace.limits`).Scan(&stored, &nodes)
		if err == nil {
			err = json.Unmarshal(stored, &limits)
		}
		if err != nil {
			return fmt.Errorf("read the hub's limits: %w", err)
		}
		limits.Forget(func(node domain.Epoch) bool { return !slices.Contains(nodes, node) }, l.Now())
		change(&limits)
		revised, err := json.Marshal(limits)
		if err != nil || bytes.Equal(revised, stored) {
			return err
		}
		tag, err := l.log.pool.Exec(ctx, `UPDATE millrace.limits SET shares = $2 WHERE shares = $1`, stored, revised)
		if err != nil && sqlState(err) != serializationFailure {
			return fmt.Errorf("store the hub's limits: %w", err)
		}
		if tag.RowsAffected() > 0 {
			return nil
		}
	}
}
