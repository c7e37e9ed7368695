package sources

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"

	"millrace/internal/config"
)

func init() { kinds["watermill"] = Kind{Open: openWatermill, Check: checkWatermill} }

const firstPage = 16

// topicPlace is a row's place in the order in which watermill-sql reads a topic.
type topicPlace struct {
	Transaction int64 `json:"transaction"`
	Offset      int64 `json:"offset"`
}

// sqlTopic reads the Publisher's table in pages, and keeps its place in the hub. The stock Subscriber
// would write to the sender's database, and hold a transaction open there, for each message in turn.
type sqlTopic struct {
	upstream
	*config.WatermillSource
	table string
	place bookmark[topicPlace]
	after topicPlace
	page  int // follows what was last read, so that large messages are not fetched again and again
}

func newSQLTopic(ctx context.Context, source *config.Source) (*sqlTopic, error) {
	u, err := openUpstream(ctx, source)
	settings := source.Settings.(*config.WatermillSource)
	return &sqlTopic{upstream: u, WatermillSource: settings, page: firstPage, table: watermillsql.DefaultPostgreSQLSchema{}.MessagesTable(settings.Topic)}, err
}

func openWatermill(ctx context.Context, setup Setup) (Reader, error) {
	t, err := newSQLTopic(ctx, setup.Source)
	if err != nil {
		return nil, err
	}
	t.place = bookmark[topicPlace]{setup, t.Topic}
	if t.after, _, err = t.place.load(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *sqlTopic) Poll(ctx context.Context, in *Intake) (bool, error) {
	var records []Record
	var last topicPlace
	err := t.ask(ctx, func(ctx context.Context) (err error) {
		if err := t.followServer(ctx); err != nil {
			return err
		}
		records, last, err = t.readPage(ctx)
		return err
	})
	if err != nil || len(records) == 0 {
		return false, err
	}
	if _, err := in.Take(ctx, records); err != nil {
		return false, err
	}
	t.after, t.page = last, min(max(2*len(records), firstPage), batchEvents)
	return true, t.place.save(ctx, t.after)
}

// followServer starts the topic again if its database was restored, or moved to another server, so that
// new messages have lower transaction numbers than the place. Those taken before are known by their UUIDs.
func (t *sqlTopic) followServer(ctx context.Context) error {
	var next int64
	if err := t.pool.QueryRow(ctx, `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint`).Scan(&next); err != nil {
		return err
	}
	if next <= t.after.Transaction {
		t.after = topicPlace{}
		return t.place.save(ctx, t.after)
	}
	return nil
}

// readPage stops short of the oldest open transaction, which could still commit a message before any later one.
// Both bounds are hidden from the planner, which would take a fresh backlog for a few rows, and sort it all for each page.
func (t *sqlTopic) readPage(ctx context.Context) (records []Record, last topicPlace, err error) {
	rows, err := t.pool.Query(ctx, `
		SELECT t.transaction_id::text::bigint, t."offset", t.uuid, t.payload, t.metadata::text FROM (
			SELECT * FROM `+t.table+` WHERE (transaction_id, "offset") > (SELECT $1::bigint::text::xid8, $2::bigint)
			ORDER BY transaction_id, "offset" LIMIT $3
		) AS t WHERE t.transaction_id < (SELECT pg_snapshot_xmin(pg_current_snapshot()))`, t.after.Transaction, t.after.Offset, t.page)
	if err != nil {
		return nil, last, err
	}
	defer rows.Close()
	for size := 0; size < batchBytes && rows.Next(); {
		var uuid string
		var payload, metadata []byte
		if err := rows.Scan(&last.Transaction, &last.Offset, &uuid, &payload, &metadata); err != nil {
			return nil, last, err
		}
		record := Record{Key: uuid, Place: fmt.Sprintf("%s, offset %d", t.Topic, last.Offset), ContentType: t.ContentType, Body: payload}
		if uuid == "" { // Watermill allows that
			record.Key = fmt.Sprintf("%d@%d", last.Offset, last.Transaction)
		}
		var headers map[string]string
		if metadata != nil && json.Unmarshal(metadata, &headers) != nil {
			record.Fault = errMetadata
		}
		record.setHeader(headerOf(headers))
		records, size = append(records, record), size+len(payload)
	}
	return records, last, rows.Err()
}

var errMetadata = errors.New("the message's metadata is not a JSON object of strings")

func checkWatermill(ctx context.Context, source *config.Source) (string, error) {
	t, err := newSQLTopic(ctx, source)
	if err != nil {
		return "", err
	}
	defer t.Close()
	return "the table " + t.table + " can be read", t.ask(ctx, func(ctx context.Context) error {
		_, _, err := t.readPage(ctx)
		return err
	})
}
