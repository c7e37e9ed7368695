package outbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// Latest is [Log.Search] from the other end: newest first, with the earlier part of the span that it has not
// looked through. With decisions it reads only what people did, and an index lets it look much further back.
func (l *Log) Latest(ctx context.Context, s Span, filter domain.EventFilter, decisions bool, limit int) ([]domain.Record, Span, error) {
	after, among := max(s.After, s.UpTo-searchWindow), "true"
	if decisions {
		among = `actor IS NOT NULL AND message IS DISTINCT FROM position AND type <> 'message.duplicate'`
	}
	if decisions && filter.Types == nil && filter.Flow == "" && filter.Actor == "" {
		after = s.After
	}
	rows, _ := l.pool.Query(ctx, `
		SELECT `+recordColumns+` FROM millrace.events
		WHERE position > $1 AND position <= $2 AND `+among+`
			AND ($4::text[] IS NULL OR type = ANY ($4)) AND ($5 = '' OR flow = $5) AND ($6 = '' OR actor = $6)
		ORDER BY position DESC LIMIT $3`,
		pgx.QueryExecModeCacheDescribe, after, s.UpTo, limit, filter.Types, filter.Flow, filter.Actor)
	records, err := scanRecords(rows)
	if err != nil {
		return nil, s, fmt.Errorf("read events up to %d: %w", s.UpTo, err)
	}
	if len(records) == limit {
		after = records[limit-1].Position - 1
	}
	return records, Span{s.After, after}, nil
}

// Records reads the events at some positions, newest first and without bodies. Archived ones are left out.
func (l *Log) Records(ctx context.Context, positions []int64) ([]domain.Record, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+recordColumns+` FROM millrace.events WHERE position = ANY ($1) ORDER BY position DESC`,
		pgx.QueryExecModeCacheDescribe, positions)
	records, err := scanRecords(rows)
	if err != nil {
		return nil, fmt.Errorf("read %d events: %w", len(positions), err)
	}
	return records, nil
}
