package projections

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/outbox"
)

// differencesNamed limits the rows named in one table, since an emptied one may differ in millions.
const differencesNamed = 1000

// Difference is a row of a projection that is not what the log makes it.
type Difference struct {
	Table string
	Row   string // its key, such as "flow orders, name Lucia"
	// Problem says how it differs.
	Problem string
}

func (d Difference) String() string {
	return fmt.Sprintf("millrace.%s, %s: %s", d.Table, d.Row, d.Problem)
}

// Compare replays the log as far as the projections have got, and names the
// rows that differ; past 1,000 in a table, one last difference counts the rest.
// The replay goes to temporary tables, so a hub may be running. It keeps one
// of the pool's connections throughout. progress may be nil.
func Compare(ctx context.Context, pool *pgxpool.Pool, source outbox.Pages, progress func(done, total domain.Position)) ([]Difference, error) {
	differences, err := compare(ctx, pool, source, progress)
	if err != nil {
		return nil, fmt.Errorf("compare the projections with a replay: %w", err)
	}
	return differences, nil
}

func compare(ctx context.Context, pool *pgxpool.Pool, source outbox.Pages, progress func(done, total domain.Position)) ([]Difference, error) {
	tx, err := pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback(ctx) }() // which removes the temporary tables
	if _, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0`); err != nil {
		return nil, err
	}
	var position, end domain.Position
	err = tx.QueryRow(ctx, `SELECT position, (SELECT coalesce(max(last), 0) FROM millrace.heads) FROM millrace.snapshot`).Scan(&position, &end)
	if errors.Is(err, pgx.ErrNoRows) {
		return []Difference{{"snapshot", "its only row", "it is missing"}}, nil
	} else if err != nil {
		return nil, damaged(err)
	}
	if err := replayed.create(ctx, tx); err != nil {
		return nil, err
	}
	fold := newFold(&Store{tx: tx, tables: replayed}, domain.NewState())
	if err := fold.replay(ctx, source, min(position, end), progress); err != nil {
		return nil, err
	}
	if _, err := tx.Exec(ctx, `SET LOCAL enable_seqscan = on`); err != nil {
		return nil, err
	}
	var differences []Difference
	for _, table := range everyTable {
		found, err := table.differences(ctx, tx)
		if err != nil {
			return nil, damaged(err)
		}
		differences = append(differences, found...)
	}
	return differences, nil
}

func (t table) differences(ctx context.Context, tx pgx.Tx) ([]Difference, error) {
	var parts []string
	for column := range strings.SplitSeq(t.key, ", ") {
		parts = append(parts, "'"+column+" ' || "+column)
	}
	// The columns are named only for the rows that are shown.
	rows, _ := tx.Query(ctx, `
		SELECT concat_ws(', ', `+strings.Join(parts, ", ")+`), total, stored IS NULL, wanted IS NULL, (
			SELECT string_agg(format('%s is %s, and the log makes it %s', key, left(s.value::text, 200), left(w.value::text, 200)), '; ')
			FROM json_each(stored) s JOIN json_each(wanted) w USING (key) WHERE s.value::text <> w.value::text AND key <> 'checksum')
		FROM (SELECT `+t.key+`, total, to_json(stored) AS stored, to_json(wanted) AS wanted FROM (
			SELECT `+t.key+`, count(*) OVER () AS total, stored.derived AS stored, wanted.derived AS wanted`+t.differing(replayed)+`
			ORDER BY `+t.key+` LIMIT $1) found) shown`, differencesNamed)
	var (
		differences    []Difference
		row            string
		total          int
		missing, extra bool
		columns        *string
	)
	_, err := pgx.ForEachRow(rows, []any{&row, &total, &missing, &extra, &columns}, func() error {
		d := Difference{Table: t.name, Row: strings.Replace(row, "only_row true", "its only row", 1)}
		switch {
		case missing:
			d.Problem = "it is missing"
		case extra:
			d.Problem = "the log makes no such row"
		default:
			d.Problem = *cmp.Or(columns, new("it has been altered"))
		}
		differences = append(differences, d)
		return nil
	})
	if more := total - len(differences); more > 0 {
		differences = append(differences, Difference{t.name, fmt.Sprintf("%d more rows", more), "they differ too"})
	}
	return differences, err
}
