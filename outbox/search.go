package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

const (
	// searchWindow bounds how much of the log one statement looks through where no index
	// serves the filter, since that would slow every append.
	searchWindow = 100_000
	// bodiesAtOnce bounds the bodies that are read at once, give or take the last.
	bodiesAtOnce = 1 << 20
)

// routineTypes are those that the index unusual_events leaves out.
var routineTypes = []string{"step.succeeded", "message.completed", "message.accepted", "message.released", "message.parked", "step.started", "step.skipped"}

func onlyUnusual(filter domain.EventFilter) bool {
	routine := func(t domain.EventType) bool { return slices.Contains(routineTypes, string(t)) }
	return filter.Types != nil && filter.Flow == "" && filter.Actor == "" && !slices.ContainsFunc(filter.Types, routine)
}

// Span is the events after one position, up to and including another.
type Span struct{ After, UpTo domain.Position }

// Empty reports whether the span holds no event.
func (s Span) Empty() bool { return s.After >= s.UpTo }

// Extent is the span of the events that the database holds.
func (l *Log) Extent(ctx context.Context) (Span, error) {
	var s Span
	err := l.pool.QueryRow(ctx, `SELECT millrace.archived(), `+headSQL).Scan(&s.After, &s.UpTo)
	if err != nil {
		return s, fmt.Errorf("read the log's extent: %w", err)
	}
	return s, nil
}

// Narrow cuts a span down to a filter's times.
func (l *Log) Narrow(ctx context.Context, s Span, filter domain.EventFilter) (_ Span, err error) {
	if !filter.Since.IsZero() {
		if s.After, err = l.lastBefore(ctx, s, filter.Since); err != nil {
			return s, err
		}
	}
	if !filter.Until.IsZero() {
		s.UpTo, err = l.lastBefore(ctx, s, filter.Until)
	}
	return s, err
}

// lastBefore bisects a span, which it can because the log's times never fall.
func (l *Log) lastBefore(ctx context.Context, s Span, t time.Time) (position domain.Position, err error) {
	err = l.pool.QueryRow(ctx, `
		WITH RECURSIVE halves (low, high) AS (
			SELECT $1::bigint, $2::bigint
			UNION ALL
			SELECT CASE WHEN early THEN middle ELSE low END, CASE WHEN early THEN high ELSE middle - 1 END
			FROM halves, LATERAL (SELECT (low + high + 1) / 2 AS middle) m,
				LATERAL (SELECT (SELECT time < $3 FROM millrace.events WHERE position = middle) AS early) e
			WHERE low < high)
		SELECT max(low) FROM halves`, s.After, s.UpTo, t).Scan(&position)
	if err != nil {
		return 0, fmt.Errorf("find %s in the log: %w", t.Format(time.RFC3339), err)
	}
	return position, nil
}

// Search reads up to limit events that pass a filter, without bodies, from the start of a span that has been
// through [Log.Narrow]. It always returns soon, with the part of the span that it has not looked through.
func (l *Log) Search(ctx context.Context, s Span, filter domain.EventFilter, limit int) ([]domain.Record, Span, error) {
	source, upTo := `millrace.events`, min(s.UpTo, s.After+searchWindow)
	if filter.Message != 0 {
		// The run of the earliest events may begin in an archive.
		earliest := fmt.Sprintf(`(SELECT millrace.archived() + %d)`, MaxRun)
		source, upTo = `(
			SELECT * FROM millrace.history($7::bigint) WHERE position > `+earliest+` UNION ALL
			(SELECT * FROM millrace.events WHERE position BETWEEN 1 AND `+earliest+` OFFSET 0)) history`, s.UpTo
	} else if onlyUnusual(filter) {
		// Asked for an order that only unusual_events has. PostgreSQL can take NOT IN to match a third of the log, and would then walk it all.
		source, upTo = `(SELECT DISTINCT unnest($4::text[]) AS wanted) types, LATERAL (
			SELECT * FROM millrace.events
			WHERE (type, position) > (wanted, $1) AND type <= wanted AND type NOT IN ('`+strings.Join(routineTypes, "', '")+`')
			AND position > $1 AND position <= $2 ORDER BY type, position LIMIT $3) first`, s.UpTo
	}
	// Planned afresh each time: the best plan depends on the filters, and on the log's size.
	rows, _ := l.pool.Query(ctx, `
		SELECT `+recordColumns+`
		FROM `+source+`
		WHERE position > $1 AND position <= $2 AND ($4::text[] IS NULL OR type = ANY ($4))
			AND ($5 = '' OR flow = $5) AND ($6 = '' OR actor = $6) AND ($7::bigint = 0 OR message = $7)
		ORDER BY position LIMIT $3`,
		pgx.QueryExecModeCacheDescribe, s.After, upTo, limit, filter.Types, filter.Flow, filter.Actor, filter.Message)
	records, err := scanRecords(rows)
	if err != nil {
		return nil, s, fmt.Errorf("read events after %d: %w", s.After, err)
	}
	// Asked afterwards, since an archive could have taken the events just before the read.
	if err := l.Kept(ctx, s.After+1); err != nil {
		return nil, s, err
	}
	if len(records) == limit {
		upTo = records[limit-1].Position
	}
	return records, Span{upTo, s.UpTo}, nil
}

const recordColumns = `position, time, coalesce(message, 0), type,
	coalesce(flow, ''), coalesce("group", ''), coalesce(id, ''), coalesce(actor, ''), data::text`

func scanRecords(rows pgx.Rows) ([]domain.Record, error) {
	var (
		records []domain.Record
		r       domain.Record
		at      time.Time
	)
	columns := []any{(*int64)(&r.Position), &at, (*int64)(&r.Message), (*string)(&r.Type), &r.Flow, &r.Group, &r.ID, &r.Actor, (*[]byte)(&r.Data)}
	_, err := pgx.ForEachRow(rows, columns, func() error {
		r.Time = domain.At(at)
		records = append(records, r)
		return nil
	})
	return records, err
}

// WithBodies returns copies of the first records, with their bodies: as many as fit in a bounded size, and at least one.
func (l *Log) WithBodies(ctx context.Context, records []domain.Record) ([]domain.Record, error) {
	positions := positionsOf(records)
	// octet_length does not fetch a body that is stored apart.
	rows, _ := l.pool.Query(ctx, `
		SELECT body FROM (
			SELECT place, body, sum(octet_length(body)) OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
			FROM unnest($1::bigint[]) WITH ORDINALITY wanted (at, place)
			LEFT JOIN LATERAL (SELECT body FROM millrace.events WHERE position = at LIMIT 1) e ON true) sized
		WHERE coalesce(before, 0) < $2 ORDER BY place`, positions, bodiesAtOnce)
	bodies, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	if err != nil {
		return nil, fmt.Errorf("read bodies from event %d on: %w", positions[0], err)
	}
	whole := make([]domain.Record, len(bodies))
	for i, body := range bodies {
		whole[i] = records[i]
		whole[i].Body = body
	}
	return whole, nil
}

// HubID tells this hub from every other. It is made with the schema, and travels with a dump.
func (l *Log) HubID(ctx context.Context) (id string, err error) {
	if err := l.pool.QueryRow(ctx, `SELECT id::text FROM millrace.hub`).Scan(&id); err != nil {
		return "", fmt.Errorf("read the hub's id: %w", err)
	}
	return id, nil
}
