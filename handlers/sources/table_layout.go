package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"millrace/internal/config"
)

type column struct {
	Name, Type      string
	Primary, Serial bool
}

// tableLayout is the SQL for one table, as the catalogue now describes it.
type tableLayout struct {
	name        string
	contentType string
	headers     []string // of the columns that follow the body in list

	count string
	// list gives each waiting row's address, key, version and body.
	list string
	// taken and unreadable mark the rows at the addresses $1, if they still have the versions $2.
	taken, unreadable string
}

const describeTable = `
	SELECT c.relkind IN ('r', 'p'), current_setting('transaction_read_only')::boolean,
	       has_table_privilege(c.oid, 'SELECT'),
	       CASE WHEN $2 = '' THEN has_table_privilege(c.oid, 'DELETE')
	            ELSE coalesce((SELECT has_column_privilege(c.oid, attnum, 'UPDATE') FROM pg_attribute WHERE attrelid = c.oid AND attname::text = $2), true) END,
	       (SELECT coalesce(json_agg(json_build_object(
	                   'name', a.attname, 'type', a.atttypid::regtype::text,
	                   'primary', EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND a.attnum = ANY (conkey)),
	                   'serial', a.attidentity <> '' OR coalesce(pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%', false)) ORDER BY a.attnum), '[]')
	        FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
	        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped)
	FROM pg_class c WHERE c.oid = to_regclass($1)`

// inspect refuses a table whose rows could be taken but not marked. Columns named in headers come with each row.
func (u upstream) inspect(ctx context.Context, t *config.TableSource, headers []string) (*tableLayout, error) {
	name, right := strings.Join(t.Table, "."), "DELETE"
	if t.Flag != "" {
		right = "UPDATE (" + quoteName(t.Flag) + ")"
	}
	var columns []column
	err := u.ask(ctx, func(ctx context.Context) error {
		var isTable, readOnly, mayRead, mayMark bool
		table := pgx.Identifier(t.Table).Sanitize()
		switch err := u.pool.QueryRow(ctx, describeTable, table, t.Flag).Scan(&isTable, &readOnly, &mayRead, &mayMark, &columns); {
		case errors.Is(err, pgx.ErrNoRows):
			return &Failure{Cause: "there is no table " + name, Fix: "Check the database in url, and write SCHEMA.NAME without quotes. Case matters: a name made without quotes is in lower case."}
		case err != nil:
			return err
		case !isTable:
			return &Failure{Cause: name + " is not a table", Fix: "Name the table itself, not a view of it."}
		case readOnly:
			return &Failure{Cause: "the database is read-only, so rows cannot be marked as taken", Fix: "Give the primary server's address in url."}
		case !mayRead || !mayMark:
			return &Failure{Cause: "the user may not read and mark the rows of " + name, Fix: fmt.Sprintf("Run GRANT SELECT, %s ON %s TO the user in url.", right, table)}
		}
		return nil
	})
	if err == nil {
		err = checkColumns(t, name, columns)
	}
	if err != nil {
		return nil, err
	}
	return newTableLayout(t, name, columns, headers), nil
}

func namesOf(columns []column, wanted func(column) bool) (names []string) {
	for _, c := range columns {
		if wanted(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

func keyOf(t *config.TableSource, columns []column) []string {
	if len(t.Key) > 0 {
		return t.Key
	}
	return namesOf(columns, func(c column) bool { return c.Primary })
}

func checkColumns(t *config.TableSource, table string, columns []column) error {
	all := namesOf(columns, func(column) bool { return true })
	for _, name := range slices.Concat([]string{t.Flag, t.Payload}, t.Key, t.OrderBy) {
		if name != "" && !slices.Contains(all, name) {
			return &Failure{Cause: fmt.Sprintf("%s has no column %s", table, name), Fix: "Name one of these, in the same case: " + strings.Join(all, ", ") + "."}
		}
	}
	if len(keyOf(t, columns)) == 0 {
		return &Failure{Cause: table + " has no primary key", Fix: "Add one, or list the columns that tell its rows apart under key."}
	}
	return nil
}

func quoteName(name string) string { return pgx.Identifier{name}.Sanitize() }

func columnList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "t." + quoteName(name)
	}
	return strings.Join(quoted, ", ")
}

func newTableLayout(t *config.TableSource, name string, columns []column, headers []string) *tableLayout {
	l := &tableLayout{name: name, contentType: t.ContentType}
	table, flag := pgx.Identifier(t.Table).Sanitize()+" AS t", quoteName(t.Flag)
	keys := keyOf(t, columns)
	key := "coalesce(ROW(" + columnList(keys) + ")::text, '')"
	if len(keys) == 1 {
		key = "coalesce(" + columnList(keys) + "::text, '')"
	}
	// The address finds a row without an index. The version makes sure that nobody has changed or moved it since it was read.
	// Behind a subquery, the planner cannot count the addresses, and so never prefers to scan the table for each batch.
	const addressed = " WHERE t.ctid = ANY ((SELECT $1::tid[])::tid[])"
	same := " AND " + key + " || '@' || t.xmin = ANY ($2::text[])"
	waiting := table
	l.taken = "DELETE FROM " + table + addressed + same
	l.unreadable = l.taken
	if t.Flag != "" {
		waiting += " WHERE t." + flag + " = 'N'"
		// Waiting for a row that the sender holds would stop the source, and could deadlock the sender.
		free := " WHERE t.ctid = ANY (ARRAY (SELECT t.ctid FROM " + table + addressed + " FOR NO KEY UPDATE SKIP LOCKED))" + same
		l.taken, l.unreadable = "UPDATE "+table+" SET "+flag+" = 'Y'"+free, "UPDATE "+table+" SET "+flag+" = 'E'"+free
	}
	selected := []string{"t.ctid::text", key, "t.xmin::text", l.body(t, columns)}
	for _, c := range columns {
		if slices.ContainsFunc(headers, func(header string) bool { return strings.EqualFold(header, c.Name) }) {
			selected = append(selected, "t."+quoteName(c.Name)+"::text")
			l.headers = append(l.headers, http.CanonicalHeaderKey(c.Name))
		}
	}
	l.count = "SELECT count(*) FROM " + waiting
	l.list = fmt.Sprintf("SELECT %s FROM (SELECT t.*, t.ctid, t.xmin FROM %s ORDER BY %s LIMIT %d) AS t",
		strings.Join(selected, ", "), waiting, orderOf(t, columns), passRows)
	return l
}

// body leaves numbers to PostgreSQL, which writes every digit.
func (l *tableLayout) body(t *config.TableSource, columns []column) string {
	if t.Payload == "" {
		return "(SELECT row_to_json(r.*) FROM (SELECT " + columnList(namesOf(columns, func(c column) bool { return c.Name != t.Flag })) + ") AS r)::text"
	}
	switch columns[slices.IndexFunc(columns, func(c column) bool { return c.Name == t.Payload })].Type {
	case "bytea":
		return "t." + quoteName(t.Payload)
	case "xml":
		l.contentType = cmp.Or(l.contentType, "application/xml")
	}
	// Text arrives as UTF-8, whatever an XML declaration in it says.
	if l.contentType != "" && !strings.Contains(l.contentType, ";") {
		l.contentType += "; charset=utf-8"
	}
	return "t." + quoteName(t.Payload) + "::text"
}

func orderOf(t *config.TableSource, columns []column) string {
	const written = "age(t.xmin) DESC, t.cmin::text::bigint, t.ctid"
	if len(t.OrderBy) > 0 {
		return columnList(t.OrderBy) + ", " + written
	}
	if serial := namesOf(columns, func(c column) bool { return c.Serial }); len(serial) > 0 {
		return columnList(serial[:1])
	}
	if key := namesOf(columns, func(c column) bool { return c.Primary }); len(key) == 1 && slices.ContainsFunc(columns, isIntegerKey) {
		return columnList(key)
	}
	return written
}

func isIntegerKey(c column) bool {
	return c.Primary && slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, c.Type)
}
