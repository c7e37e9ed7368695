package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// Overdue counts a flow's messages that have been pending too long, and names the oldest.
type Overdue struct {
	Flow   string          `json:"flow"`
	Count  int             `json:"count"`
	Oldest []domain.Number `json:"oldest"`
}

// Overdue finds the pending messages that were accepted, or last retried, after one position and
// up to another. It returns where it stopped, which is sooner if the view has not got that far.
func (v *Views) Overdue(ctx context.Context, after, upTo domain.Position, named int) ([]Overdue, domain.Position, error) {
	position, err := v.position(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("look for overdue messages: %w", err)
	}
	if upTo = min(upTo, position); upTo <= after {
		return nil, after, nil
	}
	rows, _ := v.pool.Query(ctx, `
		SELECT flow, count(*), (array_agg(number ORDER BY number))[1:$4] FROM (
			SELECT flow, number FROM millrace.waiting, unnest(numbers) AS number
			WHERE block BETWEEN $1::bigint / $3 AND $2::bigint / $3 AND number > $1 AND number <= $2
			UNION ALL
			SELECT flow, number FROM millrace.messages, CAST(record ->> 'retried_at' AS timestamptz) AS retried
			WHERE state = 'pending' AND number <= $2 AND CASE WHEN retried IS NULL THEN number > $1 ELSE
				retried > coalesce((SELECT time FROM millrace.events WHERE position = $1), '-infinity')
				AND retried <= (SELECT time FROM millrace.events WHERE position = $2) END
		) pending GROUP BY flow ORDER BY flow`, after, upTo, domain.BlockSize, named)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Overdue])
	if err != nil {
		return nil, 0, fmt.Errorf("look for overdue messages: %w", err)
	}
	return found, upTo, nil
}
