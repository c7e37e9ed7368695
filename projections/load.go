package projections

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// restingGroups is how many groups with nothing to do are kept in memory.
const restingGroups = 50_000

// Load reads the snapshot. Its cost follows the unfinished work, not the length of history.
func (s *Store) Load(ctx context.Context) (fold *Fold, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		fold, err = s.load(ctx, tx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("load the snapshot: %w", damaged(err))
	}
	return fold, nil
}

func (s *Store) load(ctx context.Context, tx pgx.Tx) (*Fold, error) {
	t := s.tables
	at, err := t.stamp(ctx, tx, "")
	if err != nil {
		return nil, err
	}
	h, err := t.head(ctx, tx)
	if err != nil {
		return nil, err
	}
	plans, err := scanPlans(ctx, tx, t.sql(`SELECT flow, version, plan FROM millrace.plans`))
	if err != nil {
		return nil, err
	}
	restorer, resting := domain.Restore(h.position, h.control, plans, h.counts), map[domain.GroupKey]struct{}{}
	if err := t.scanGroups(ctx, tx, restorer.Group, `WHERE NOT at_rest`); err != nil {
		return nil, err
	}
	err = t.scanGroups(ctx, tx, func(key domain.GroupKey, record domain.GroupRecord) {
		restorer.Group(key, record)
		resting[key] = struct{}{}
	}, `WHERE at_rest LIMIT $1`, restingGroups)
	if err != nil {
		return nil, err
	}
	if err := t.loadMessages(ctx, tx, restorer); err != nil {
		return nil, err
	}
	if err := t.loadUntouched(ctx, tx, restorer); err != nil {
		return nil, err
	}
	state := restorer.State()
	if err := checkWhole(state, h.counts); err != nil {
		return nil, err
	}
	fold := newFold(s, state)
	fold.generation, fold.resting, fold.allGroups = at.generation, resting, len(resting) < restingGroups
	return fold, nil
}

// stamp tells one state of the tables from every other.
type stamp struct {
	generation [16]byte
	position   domain.Position
}

// checksum shows that a writer of ours left the snapshot's row as it is.
const checksum = `sha256(convert_to(concat(position, counts, control), 'UTF8'))`

// stamp takes the rest of its statement, after the table's name.
func (t tables) stamp(ctx context.Context, db querier, rest string) (at stamp, err error) {
	var intact bool
	err = db.QueryRow(ctx, t.sql(`SELECT generation, position, checksum = `+checksum+` FROM millrace.snapshot snapshot`)+rest).
		Scan(&at.generation, &at.position, &intact)
	if errors.Is(err, pgx.ErrNoRows) || (err == nil && !intact) {
		err = errors.New("the row of millrace.snapshot has been changed or removed")
	}
	return at, damaged(err)
}

// head is the one row of millrace.snapshot.
type head struct {
	position domain.Position
	counts   map[string]domain.Counts
	control  *domain.Control // nil before the first write
}

func (t tables) head(ctx context.Context, db querier) (h head, err error) {
	err = db.QueryRow(ctx, t.sql(`SELECT position, counts, control FROM millrace.snapshot`)).Scan(&h.position, &h.counts, &h.control)
	return h, err
}

func scanPlans(ctx context.Context, db querier, sql string, args ...any) (map[domain.PlanKey]*domain.Plan, error) {
	rows, _ := db.Query(ctx, sql, args...)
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

func (t tables) scanGroups(ctx context.Context, db querier, each func(domain.GroupKey, domain.GroupRecord), condition string, args ...any) error {
	rows, _ := db.Query(ctx, t.sql(`SELECT flow, name, record FROM millrace.groups `)+condition, args...)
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

func (t tables) loadMessages(ctx context.Context, tx pgx.Tx, restorer *domain.Restorer) error {
	rows, _ := tx.Query(ctx, t.sql(`SELECT number, flow, "group", record FROM millrace.messages WHERE state IN ('pending', 'failed')`))
	var (
		number      domain.Number
		flow, group string
		m           *domain.Message
	)
	_, err := pgx.ForEachRow(rows, []any{&number, &flow, &group, &m}, func() error {
		if m == nil || m.Number != number {
			return fmt.Errorf("the record of message %d is not its own", number)
		}
		restorer.Message(flow, group, m)
		m = nil
		return nil
	})
	return err
}

var errFallenBack = errors.New("they have fallen back")

// groups reads the records of those of the named groups that have one, from tables that have reached a position.
func (s *Store) groups(ctx context.Context, keys map[domain.GroupKey]domain.GroupRecord, reached domain.Position) error {
	// A crash of the database can lose the last writes.
	if at, err := s.tables.stamp(ctx, s.db(), ""); err != nil {
		return err
	} else if at.position < reached {
		return fmt.Errorf("%w from position %d to %d", errFallenBack, reached, at.position)
	}
	var flows, names []string
	for key := range keys {
		flows, names = append(flows, key.Flow), append(names, key.Name)
	}
	err := s.tables.scanGroups(ctx, s.db(), func(key domain.GroupKey, record domain.GroupRecord) { keys[key] = record },
		`JOIN unnest($1::text[], $2::text[]) AS wanted (flow, name) USING (flow, name)`, pgx.QueryExecModeCacheDescribe, flows, names)
	if err != nil {
		return fmt.Errorf("load groups from the snapshot: %w", err)
	}
	return nil
}
