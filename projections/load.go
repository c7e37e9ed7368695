package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// restingGroups is how many groups with nothing to do are kept in memory.
const restingGroups = 50_000

// Load reads the snapshot. Its cost follows the unfinished work, not the length of history.
func (s *Store) Load(ctx context.Context) (*Fold, error) {
	fold := &Fold{store: s, resting: map[domain.GroupKey]struct{}{}, changed: make(chan struct{}, 1), urgent: make(chan struct{}, 1)}
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		restorer, err := loadControl(ctx, tx)
		if err != nil {
			return err
		}
		if err := scanGroups(ctx, tx, restorer.Group, `WHERE NOT at_rest`); err != nil {
			return err
		}
		err = scanGroups(ctx, tx, func(key domain.GroupKey, record domain.GroupRecord) {
			restorer.Group(key, record)
			fold.resting[key] = struct{}{}
		}, `WHERE at_rest LIMIT $1`, restingGroups)
		if err != nil {
			return err
		}
		if err := loadMessages(ctx, tx, restorer); err != nil {
			return err
		}
		if err := loadUntouched(ctx, tx, restorer); err != nil {
			return err
		}
		fold.State, fold.allGroups = restorer.State(), len(fold.resting) < restingGroups
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("load the snapshot: %w", err)
	}
	fold.written.Advance(fold.State.Position)
	return fold, nil
}

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// head is the one row of millrace.snapshot.
type head struct {
	position domain.Position
	counts   map[string]domain.Counts
	control  *domain.Control // nil before the first write
}

func readHead(ctx context.Context, db querier) (h head, err error) {
	err = db.QueryRow(ctx, `SELECT position, counts, control FROM millrace.snapshot`).Scan(&h.position, &h.counts, &h.control)
	return h, err
}

func loadControl(ctx context.Context, tx pgx.Tx) (*domain.Restorer, error) {
	h, err := readHead(ctx, tx)
	if err != nil {
		return nil, err
	}
	plans, err := scanPlans(ctx, tx, `SELECT flow, version, plan FROM millrace.plans`)
	return domain.Restore(h.position, h.control, plans, h.counts), err
}

func scanPlans(ctx context.Context, db querier, sql string) (map[domain.PlanKey]*domain.Plan, error) {
	rows, _ := db.Query(ctx, sql)
	plans := map[domain.PlanKey]*domain.Plan{}
	var (
		key  domain.PlanKey
		plan *domain.Plan
	)
	_, err := pgx.ForEachRow(rows, []any{&key.Flow, &key.Version, &plan}, func() error {
		plans[key], plan = plan, nil
		return nil
	})
	return plans, err
}

func scanGroups(ctx context.Context, db querier, each func(domain.GroupKey, domain.GroupRecord), condition string, args ...any) error {
	rows, _ := db.Query(ctx, `SELECT flow, name, record FROM millrace.groups `+condition, args...)
	var (
		key    domain.GroupKey
		record domain.GroupRecord
	)
	_, err := pgx.ForEachRow(rows, []any{&key.Flow, &key.Name, &record}, func() error {
		each(key, record)
		record = domain.GroupRecord{}
		return nil
	})
	return err
}

func loadMessages(ctx context.Context, tx pgx.Tx, restorer *domain.Restorer) error {
	rows, _ := tx.Query(ctx, `SELECT flow, "group", record FROM millrace.messages WHERE state IN ('pending', 'failed')`)
	var (
		flow, group string
		m           *domain.Message
	)
	_, err := pgx.ForEachRow(rows, []any{&flow, &group, &m}, func() error {
		restorer.Message(flow, group, m)
		m = nil
		return nil
	})
	return err
}

// groups reads the records of those of the named groups that have one.
func (s *Store) groups(ctx context.Context, keys map[domain.GroupKey]domain.GroupRecord) error {
	var flows, names []string
	for key := range keys {
		flows, names = append(flows, key.Flow), append(names, key.Name)
	}
	err := scanGroups(ctx, s.pool, func(key domain.GroupKey, record domain.GroupRecord) { keys[key] = record },
		`JOIN unnest($1::text[], $2::text[]) AS wanted (flow, name) USING (flow, name)`, pgx.QueryExecModeCacheDescribe, flows, names)
	if err != nil {
		return fmt.Errorf("load groups from the snapshot: %w", err)
	}
	return nil
}
