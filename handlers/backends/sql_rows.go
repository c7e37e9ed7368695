package backends

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

var (
	errTooManyRows = errors.New("the rows are over the limit")
	errSameColumns = errors.New("two columns have one name")
)

// readRows runs a statement, and gives its rows as a JSON array of objects. Values come as text, so no digit changes.
func readRows(ctx context.Context, conn *pgconn.PgConn, statement string, values [][]byte) ([]byte, pgconn.CommandTag, error) {
	reader := conn.ExecParams(ctx, statement, values, nil, nil, nil)
	columns := reader.FieldDescriptions()
	var names []string
	for _, column := range columns {
		names = append(names, string(appendText(nil, column.Name)))
	}
	rows := []byte{'['}
	for reader.NextRow() {
		if len(rows) > 1 {
			rows = append(rows, ',')
		}
		rows = append(rows, '{')
		for i, value := range reader.Values() {
			if i > 0 {
				rows = append(rows, ',')
			}
			rows = appendValue(append(append(rows, names[i]...), ':'), columns[i].DataTypeOID, value)
		}
		if rows = append(rows, '}'); len(rows) >= MaxReply {
			conn.Conn().Close() // rather than read the rest
			_, _ = reader.Close()
			return nil, pgconn.CommandTag{}, errTooManyRows
		}
	}
	tag, err := reader.Close()
	if slices.Sort(names); err == nil && len(slices.Compact(names)) < len(columns) {
		err = errSameColumns
	}
	return append(rows, ']'), tag, err
}

func appendValue(out []byte, oid uint32, value []byte) []byte {
	if value == nil {
		return append(out, "null"...)
	}
	text := string(value)
	switch oid {
	case pgtype.JSONOID, pgtype.JSONBOID:
		return append(out, value...)
	case pgtype.BoolOID:
		if text == "t" {
			return append(out, "true"...)
		}
		return append(out, "false"...)
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		if json.Valid(value) { // NaN and Infinity are not
			return append(out, value...)
		}
	case pgtype.TimestampOID:
		text = strings.Replace(text, " ", "T", 1)
	case pgtype.TimestamptzOID:
		var moment pgtype.Timestamptz
		if moment.Scan(text) == nil && moment.InfinityModifier == pgtype.Finite {
			text = moment.Time.UTC().Format(time.RFC3339Nano)
		}
	}
	return appendText(out, text)
}

func appendText(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
