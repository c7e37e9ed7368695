// Package projections keeps the tables derived from the log, which are both
// what users look at and the engine's snapshot. Nothing here can make a call.
package projections

import (
	"bytes"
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
type Store struct {
	pool   *pgxpool.Pool
	tx     pgx.Tx // instead of the pool, for tables that last one transaction
	tables tables
}

// NewStore uses a pool on a migrated database.
func NewStore(pool *pgxpool.Pool) *Store { return &Store{pool: pool, tables: live} }

func (s *Store) db() querier {
	if s.tx != nil {
		return s.tx
	}
	return s.pool
}

// write moves the tables on from one stamp, all at once. Repeating it after a lost reply is harmless.
func (s *Store) write(ctx context.Context, from stamp, changes *domain.Changes, noted *past) (err error) {
	if s.tx != nil {
		err = s.tables.update(ctx, s.tx, from.position, changes, noted)
	} else {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			// A frozen writer must not keep the row from its successor. Losing the last
			// writes in a crash is harmless, since the log has them all.
			found, err := s.tables.stamp(ctx, tx, `,
				set_config('idle_in_transaction_session_timeout', '5s', true) AS frozen,
				set_config('synchronous_commit', 'off', true) AS behind
				FOR UPDATE OF snapshot`)
			switch {
			case err != nil:
				return err
			case found == stamp{from.generation, changes.Position}:
				return nil
			case found != from:
				return ErrMoved
			}
			return s.tables.update(ctx, tx, from.position, changes, noted)
		})
	}
	if err != nil {
		return fmt.Errorf("write the projections up to %d: %w", changes.Position, s.blame(err))
	}
	return nil
}

// blame points to a rebuild, which cannot help when it is a replay that fails.
func (s *Store) blame(err error) error {
	if s.tables != live {
		return err
	}
	return damaged(err)
}

func (t tables) update(ctx context.Context, tx pgx.Tx, from domain.Position, changes *domain.Changes, noted *past) error {
	batch := new(pgx.Batch)
	batch.Queue(`UPDATE millrace.snapshot SET position = $1, counts = coalesce($2, counts), control = coalesce($3, control)`,
		changes.Position, changes.Counts, stored(changes.Control))
	batch.Queue(`UPDATE millrace.snapshot SET checksum = ` + checksum)
	for key, plan := range changes.Plans {
		batch.Queue(`INSERT INTO millrace.plans VALUES ($1, $2, $3)`, key.Flow, key.Version, stored(plan))
	}
	// These tables swing between empty and huge, so their statistics cannot be trusted.
	batch.Queue(`SET LOCAL enable_seqscan = off`)
	batch.Queue(`SET LOCAL jit = off`)
	if len(changes.Stale) > 0 {
		batch.Queue(`DELETE FROM millrace.messages WHERE number = ANY ($1)`, changes.Stale)
	}
	queueBlocks(batch, changes.Blocks)
	if len(changes.Groups) > 0 {
		queueGroups(batch, changes.Groups)
	}
	noted.queue(batch)
	for _, query := range batch.QueuedQueries {
		query.SQL = t.sql(query.SQL)
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	if err := t.insertMessages(ctx, tx, changes.Messages); err != nil {
		return err
	}
	if err := t.insertPastEntries(ctx, tx, noted.entries); err != nil {
		return err
	}
	if err := t.countCauses(ctx, tx, from, changes, noted.entries); err != nil {
		return err
	}
	return t.insertMarks(ctx, tx, from, changes.Position)
}

// storedJSON is a value on its way to a json column.
type storedJSON[T any] struct{ value *T }

// stored is nil, and so NULL, for a nil value.
func stored[T any](value *T) *storedJSON[T] {
	if value == nil {
		return nil
	}
	return &storedJSON[T]{value}
}

// MarshalJSON gives the same bytes whether the value comes from an event just
// made or from one read back, which differ where a text was not valid UTF-8.
func (s *storedJSON[T]) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(s.value)
	if err != nil || !bytes.Contains(text, []byte(`\ufffd`)) {
		return text, err
	}
	readBack := new(T)
	if err := json.Unmarshal(text, readBack); err != nil {
		return nil, err
	}
	return json.Marshal(readBack)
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

func (t tables) insertMessages(ctx context.Context, tx pgx.Tx, messages []*domain.Message) error {
	columns := []string{"number", "state", "flow", "group", "record", "opened", "evidence", "kind", "backend", "step", "cause"}
	return t.copy(ctx, tx, "messages", columns, len(messages), func(i int) ([]any, error) {
		m := messages[i]
		record, err := stored(m).MarshalJSON()
		row := []any{int64(m.Number), string(m.State), m.Key().Flow, m.Key().Name, record, nil, nil, nil, nil, nil, nil}
		if entry := m.Entry(); entry != nil {
			copy(row[5:], []any{int64(entry.Opened), int64(entry.Evidence), string(entry.Kind), entry.Backend, entry.Step, domain.MakeStorable(entry.Cause)})
		}
		return row, err
	})
}
