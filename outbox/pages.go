package outbox

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"

	"millrace/domain"
)

const (
	pageEvents   = 5000
	pollInterval = 500 * time.Millisecond
	// Polling is the one way to hear of other nodes that also works behind PgBouncer.
	eagerPoll, quietPoll = 5 * time.Millisecond, 50 * time.Millisecond
)

// pageReader adapts the log to watermill-sql's subscriber, one page of events
// to a Watermill message. Positions are in commit order, so it needs neither
// row locks nor transaction ids, and no open transaction can hold it up. Only
// the subscriber's goroutine calls it.
type pageReader struct {
	feed *Feed
	ctx  context.Context // of the feed's run
	read domain.Position
	from domain.Position // where the last page began
}

// SelectQuery begins a page with the last event read, so that the feed notices if that has become another.
func (r *pageReader) SelectQuery(string, string, wsql.OffsetsAdapter) wsql.Query {
	r.from = max(r.read, r.feed.Position())
	return wsql.Query{
		Query: `
			SELECT max(position), string_agg(record, '' ORDER BY position) FROM (
				SELECT position, ` + recordOfEvent + ` AS record
				FROM millrace.events WHERE position >= $1 AND position <= $1 + $2) page
			HAVING max(position) > $1`,
		Args: []any{int64(r.from), pageEvents},
	}
}

func (r *pageReader) UnmarshalMessage(row wsql.Scanner) (wsql.Row, error) {
	var page wsql.Row
	if err := row.Scan(&page.Offset, &page.Payload); err != nil {
		return page, err
	}
	page.Msg = message.NewMessage("", page.Payload)
	return page, nil
}

// AckMessageQuery must return a statement, although the offset is kept here:
// a consumer stores its own cursor, together with what it made of the events.
func (r *pageReader) AckMessageQuery(_ string, page wsql.Row, _ string) wsql.Query {
	r.read = domain.Position(page.Offset)
	return wsql.Query{Query: `SELECT`}
}

// HandleError waits by itself, since the subscriber's own sleep cannot be cut short.
func (r *pageReader) HandleError(_ watermill.LoggerAdapter, caughtUp bool, err error) time.Duration {
	if err != nil {
		slog.Debug("cannot read the log", "error", err)
	}
	if r.feed.patient && r.feed.Watch(r.ctx, r.read) != nil {
		return 0
	}
	pause := r.feed.pause()
	if err != nil {
		pause = max(pause, retryPause)
	}
	// A busy log is never caught up with for long, and tiny pages cost more than they carry.
	if caughtUp || err != nil || (r.feed.eager.Load() && r.read-r.from < pageEvents) {
		select {
		case <-r.feed.wake:
		case <-r.ctx.Done():
		case <-time.After(pause):
		}
	}
	return 0
}

func (*pageReader) SubscribeIsolationLevel() sql.IsolationLevel { return sql.LevelReadCommitted }

func (*pageReader) InsertQuery(string, message.Messages) (wsql.Query, error) {
	return wsql.Query{}, errors.New("only the appender writes to the log")
}

func (*pageReader) SchemaInitializingQueries(string) []wsql.Query        { return nil }
func (*pageReader) BeforeSubscribingQueries(string, string) []wsql.Query { return nil }
func (*pageReader) NextOffsetQuery(string, string) wsql.Query            { return wsql.Query{} }

func (*pageReader) ConsumedMessageQuery(string, wsql.Row, string, []byte) wsql.Query {
	return wsql.Query{}
}
