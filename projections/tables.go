package projections

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// querier is a pool or a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// tables is one whole set of projections.
type tables struct{ schema, prefix string }

var (
	live     = tables{"millrace", ""}
	rebuilt  = tables{"millrace", "rebuilt_"}
	replayed = tables{"pg_temp", "replayed_"}
)

// sql turns a statement about the live tables to this set.
func (t tables) sql(statement string) string {
	return strings.ReplaceAll(statement, "millrace.", t.schema+"."+t.prefix)
}

func (t tables) identifier(name string) pgx.Identifier {
	return pgx.Identifier{t.schema, t.prefix + name}
}

func (t tables) copy(ctx context.Context, tx pgx.Tx, name string, columns []string, count int, row func(int) ([]any, error)) error {
	if count == 0 {
		return nil
	}
	_, err := tx.CopyFrom(ctx, t.identifier(name), columns, pgx.CopyFromSlice(count, row))
	return err
}

// create adds those of the tables that are missing.
func (t tables) create(ctx context.Context, db querier) error {
	_, err := db.Exec(ctx, `SELECT millrace.create_projections($1, $2)`, t.schema, t.prefix)
	return err
}

func (t tables) drop(ctx context.Context, db querier) error {
	names := make([]string, len(everyTable))
	for i, table := range everyTable {
		names[i] = t.identifier(table.name).Sanitize()
	}
	_, err := db.Exec(ctx, `DROP TABLE IF EXISTS `+strings.Join(names, ", "))
	return err
}

// table is a projection. Its derived columns follow from the log alone, however the writes were timed.
type table struct{ name, key, derived string }

var everyTable = []table{
	{"snapshot", "only_row", "only_row, position, counts, control, checksum"},
	{"plans", "flow, version", "*"},
	{"groups", "flow, name", "*"},
	{"waiting", "block, flow", "*"},
	{"messages", "number", "*"},
	{"causes", "key", "*"},
	{"past_entries", "opened, until", "*"},
	{"past_backends", "position", "*"},
	{"past_spent", "flow, name, position", "*"},
	{"journal", "page", "*"},
	{"past_groups", "flow, name, mark", "*"},
}

// differing is a FROM clause of the rows, stored and wanted, in which the live table differs from another set's.
// It compares bytes, since json has no equality.
func (t table) differing(other tables) string {
	rows := `(SELECT ` + t.key + `, derived FROM (SELECT ` + t.derived + ` FROM millrace.` + t.name + `) derived)`
	return ` FROM ` + rows + ` stored FULL JOIN ` + other.sql(rows) + ` wanted USING (` + t.key + `)
		WHERE (stored.derived *= wanted.derived) IS NOT TRUE`
}
