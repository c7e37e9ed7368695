package audit

import (
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/outbox"
)

const (
	// pageEvents is how many positions one statement reads.
	pageEvents = 10_000

	beforeAll, afterAll = domain.Position(math.MinInt64), domain.Position(math.MaxInt64)
)

// record is a row of the log, with what millrace.erased says of it.
type record struct {
	outbox.Row
	erasure, bodyDigest, headersDigest []byte
	// Archives have no indexes, and so no runs.
	indexed bool
	run     int64
}

const recordFields = 14

func recordOf(fields [][]byte) record {
	return record{Row: outbox.RowOf(fields), erasure: fields[11], bodyDigest: fields[12], headersDigest: fields[13]}
}

func (r *record) appendTo(b []byte) []byte {
	return appendFields(b, r.Position, r.Time, r.Message, r.Version, r.Type, r.Flow, r.Group, r.ID, r.Actor, r.Data, r.Body,
		r.erasure, r.bodyDigest, r.headersDigest)
}

func (r *record) isErasure() bool { return string(r.Type) == "message.erased" }

// visitor takes records in order. Each is valid only during the call.
type visitor func(*record) error

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// readRecords visits what the database holds between two positions, a page at a time.
func readRecords(ctx context.Context, db querier, after, upTo domain.Position, visit visitor) error {
	for ; after < upTo; after += pageEvents {
		if err := readPage(ctx, db, after, min(after+pageEvents, upTo), visit); err != nil {
			return err
		}
	}
	return nil
}

func readPage(ctx context.Context, db querier, after, upTo domain.Position, visit visitor) error {
	return readWhere(ctx, db, `position > $1 AND position <= $2`, visit, after, upTo)
}

func readWhere(ctx context.Context, db querier, condition string, visit visitor, args ...any) error {
	rows, _ := db.Query(ctx, `
		SELECT `+outbox.RowColumns+`, body, erasure, body_digest, headers_digest, run
		FROM (SELECT * FROM millrace.events WHERE `+condition+`) e
		LEFT JOIN (SELECT * FROM millrace.erased WHERE `+condition+`) x USING (position)
		ORDER BY position`,
		append([]any{pgx.QueryExecModeCacheDescribe, pgx.QueryResultFormats{pgx.BinaryFormatCode}}, args...)...)
	defer rows.Close()
	var r record
	for rows.Next() {
		values := rows.RawValues()
		r = recordOf(values)
		r.indexed, r.run = true, outbox.Integer(values[recordFields])
		if err := visit(&r); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("read the log: %w", err)
	}
	return nil
}
