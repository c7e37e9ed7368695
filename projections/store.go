// Package projections keeps the tables derived from the log, which are both
// what users look at and the engine's snapshot. Nothing here can make a call.
package projections

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

// ErrMoved means that someone else has written the projections since they were loaded.
var ErrMoved = errors.New("the projections have been moved on by another writer")

// Store writes the projections, and reads them back as a snapshot.
type Store struct{ pool *pgxpool.Pool }

// NewStore uses a pool on a migrated database.
func NewStore(pool *pgxpool.Pool) *Store { return &Store{pool: pool} }

// write moves the tables on from one position, all at once. Repeating it after a lost reply is harmless.
func (s *Store) write(ctx context.Context, from domain.Position, changes *domain.Changes) error {
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var stored domain.Position
		// A frozen writer must not keep the row from its successor. Losing the last
		// writes in a crash is harmless, since the log has them all.
		err := tx.QueryRow(ctx, `
			SELECT position FROM millrace.snapshot,
				set_config('idle_in_transaction_session_timeout', '5s', true) AS frozen,
				set_config('synchronous_commit', 'off', true) AS behind
			FOR UPDATE OF snapshot`).Scan(&stored)
		switch {
		case err != nil:
			return err
		case stored == changes.Position:
			return nil
		case stored != from:
			return ErrMoved
		}
		if err := tx.SendBatch(ctx, updates(changes)).Close(); err != nil {
			return err
		}
		return insertMessages(ctx, tx, changes.Messages)
	})
	if err != nil {
		return fmt.Errorf("write the projections up to %d: %w", changes.Position, err)
	}
	return nil
}

func updates(changes *domain.Changes) *pgx.Batch {
	batch := new(pgx.Batch)
	batch.Queue(`UPDATE millrace.snapshot SET position = $1, counts = coalesce($2, counts), control = coalesce($3, control)`,
		changes.Position, changes.Counts, changes.Control)
	for key, plan := range changes.Plans {
		batch.Queue(`INSERT INTO millrace.plans VALUES ($1, $2, $3)`, key.Flow, key.Version, plan)
	}
	// These tables swing between empty and huge, so their statistics cannot be trusted.
	batch.Queue(`SET LOCAL enable_seqscan = off`)
	if len(changes.Stale) > 0 {
		batch.Queue(`DELETE FROM millrace.messages WHERE number = ANY ($1)`, changes.Stale)
	}
	queueBlocks(batch, changes.Blocks)
	if len(changes.Groups) > 0 {
		queueGroups(batch, changes.Groups)
	}
	return batch
}

func queueGroups(batch *pgx.Batch, groups []domain.GroupSummary) {
	var (
		flows, names, states, befores []string
		atRest                        []bool
		pending, holders, lows, gaps  []int64
		records                       []domain.GroupRecord
	)
	for _, g := range groups {
		var gap domain.Position
		if g.Record.Gap != nil {
			gap = g.Record.Gap.Opened
		}
		flows, names, states = append(flows, g.Key.Flow), append(names, g.Key.Name), append(states, string(g.State))
		atRest, pending, holders = append(atRest, g.AtRest), append(pending, int64(g.Pending)), append(holders, int64(g.BlockedBy))
		lows, befores = append(lows, int64(g.Lowest)), append(befores, string(g.Before))
		gaps, records = append(gaps, int64(gap)), append(records, g.Record)
	}
	batch.Queue(`
		INSERT INTO millrace.groups AS g
		SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::boolean[]), unnest($4::text[]), unnest($5::bigint[]),
		       nullif(unnest($6::bigint[]), 0), nullif(unnest($7::bigint[]), 0), nullif(unnest($8::text[]), ''),
		       nullif(unnest($9::bigint[]), 0), unnest($10::json[])
		ON CONFLICT (flow, name) DO UPDATE
		SET (at_rest, state, pending, blocked_by, lowest, before, gap_opened, record) =
		    (excluded.at_rest, excluded.state, excluded.pending, excluded.blocked_by, excluded.lowest,
		     excluded.before, excluded.gap_opened, excluded.record)`,
		flows, names, atRest, states, pending, holders, lows, befores, gaps, records)
}

func insertMessages(ctx context.Context, tx pgx.Tx, messages []*domain.Message) error {
	if len(messages) == 0 {
		return nil
	}
	columns := []string{"number", "state", "flow", "group", "record", "opened", "evidence", "kind", "backend", "step", "cause"}
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"millrace", "messages"}, columns, pgx.CopyFromSlice(len(messages), func(i int) ([]any, error) {
		m := messages[i]
		record, err := json.Marshal(m)
		row := []any{int64(m.Number), string(m.State), m.Key().Flow, m.Key().Name, record, nil, nil, nil, nil, nil, nil}
		if entry := m.Entry(); entry != nil {
			copy(row[5:], []any{int64(entry.Opened), int64(entry.Evidence), string(entry.Kind), entry.Backend, entry.Step, domain.MakeStorable(entry.Cause)})
		}
		return row, err
	}))
	return err
}
