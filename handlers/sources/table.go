package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"millrace/internal/config"
	"millrace/internal/document"
)

func init() { kinds["table"] = Kind{Open: openTable, Check: checkTable} }

// One query lists many rows, since each may have to sort all that are waiting. It is read only so long, since it holds a snapshot.
const (
	passRows = 1_000_000
	passTime = time.Minute
)

// table keeps no place: a row waits until it is marked, so one that commits late is found like any other.
type table struct {
	upstream
	settings *config.TableSource
	headers  []string
	// unmarked holds the versions of rows that are committed but may still be waiting, so that they are not sent at every poll.
	unmarked map[string]verdict
}

// verdict is what became of a row.
type verdict uint8

const (
	rowFresh verdict = iota
	rowTaken
	rowUnreadable
	// rowStays is too large for the inbox to keep whole, so it is not deleted.
	rowStays
)

type tableRow struct {
	address, version string
	verdict          verdict
}

// tableBatch has a record for each of its rows that is fresh.
type tableBatch struct {
	rows    []tableRow
	records []Record
}

func openTable(ctx context.Context, setup Setup) (Reader, error) {
	u, err := openUpstream(ctx, setup.Source)
	headers := slices.Concat(setup.Flow.KeepHeaders, []string{"traceparent", "tracestate"})
	return &table{upstream: u, settings: setup.Source.Settings.(*config.TableSource), headers: headers}, err
}

// Poll reads, commits and marks at once, each a batch behind the other.
func (t *table) Poll(ctx context.Context, in *Intake) (bool, error) {
	layout, err := t.inspect(ctx, t.settings, t.headers)
	if err != nil {
		return false, err
	}
	read, committed := make(chan tableBatch), make(chan []tableRow, 1)
	unmarked, listed, fresh := map[string]verdict{}, 0, 0
	stages, running := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(read)
		return t.read(running, layout, read)
	})
	stages.Go(func() error {
		defer close(committed)
		for batch := range read {
			if err := t.commit(running, in, batch); err != nil {
				return err
			}
			listed, fresh = listed+len(batch.rows), fresh+len(batch.records)
			select {
			case committed <- batch.rows:
			case <-running.Done():
			}
		}
		return nil
	})
	stages.Go(func() error {
		for rows := range committed {
			if err := t.mark(running, layout, rows, unmarked); err != nil {
				return err
			}
		}
		return nil
	})
	if err := stages.Wait(); err != nil {
		return false, err
	}
	if t.unmarked = unmarked; listed == passRows && fresh == 0 {
		return false, &Failure{Cause: "rows of " + layout.name + " that were taken cannot be marked", Fix: "Look for a transaction that locks them, or a trigger or policy that keeps them as they are."}
	}
	return fresh >= batchEvents, nil
}

func (t *table) read(ctx context.Context, layout *tableLayout, batches chan<- tableBatch) error {
	query, end := context.WithCancelCause(ctx)
	defer end(nil)
	watchdog := time.AfterFunc(t.timeout, func() { end(errNoAnswer) })
	defer watchdog.Stop()
	rows, err := t.pool.Query(query, layout.list)
	if err != nil {
		return explainUpstream(query, err)
	}
	defer rows.Close()
	over := time.NewTimer(t.timeout + passTime)
	defer over.Stop()
	for {
		batch, err := t.readBatch(rows, layout)
		if err != nil || len(batch.rows) == 0 {
			return explainUpstream(query, err)
		}
		watchdog.Stop()
		select {
		case batches <- batch:
			watchdog.Reset(t.timeout)
		case <-over.C:
			end(nil)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var errNullPayload = errors.New("the row's payload is null")

func (t *table) readBatch(rows pgx.Rows, layout *tableLayout) (batch tableBatch, err error) {
	var address, key, transaction string
	var body []byte
	into, headers := []any{&address, &key, &transaction, &body}, make([]*string, len(layout.headers))
	for i := range headers {
		into = append(into, &headers[i])
	}
	for size := 0; len(batch.rows) < batchEvents && size < batchBytes && rows.Next(); size += len(body) {
		if err := rows.Scan(into...); err != nil {
			return batch, err
		}
		version := key + "@" + transaction
		batch.rows = append(batch.rows, tableRow{address, version, t.unmarked[version]})
		if t.unmarked[version] != rowFresh {
			continue
		}
		record := Record{Key: key, Place: layout.name + ", row " + key, ContentType: layout.contentType, Body: body}
		if t.settings.Flag != "" { // a row that is set to N again is a new record
			record.Key = version
		}
		if body == nil {
			record.Fault = errNullPayload
		}
		if len(headers) > 0 {
			header := http.Header{}
			for i, value := range headers {
				if value != nil {
					header[layout.headers[i]] = []string{*value}
				}
			}
			record.setHeader(header)
		}
		batch.records = append(batch.records, record)
	}
	return batch, rows.Err()
}

func (t *table) commit(ctx context.Context, in *Intake, batch tableBatch) error {
	faults, err := in.Take(ctx, batch.records)
	if err != nil {
		return err
	}
	next := 0
	for i := range batch.rows {
		switch row := &batch.rows[i]; {
		case row.verdict != rowFresh:
			continue
		case faults[next] == nil:
			row.verdict = rowTaken
		case t.settings.Flag == "" && len(batch.records[next].Body) > document.MaxMessageBytes:
			row.verdict = rowStays
		default:
			row.verdict = rowUnreadable
		}
		next++
	}
	return nil
}

func (t *table) mark(ctx context.Context, layout *tableLayout, rows []tableRow, unmarked map[string]verdict) error {
	var addresses, versions [rowStays + 1][]string
	for _, row := range rows {
		addresses[row.verdict] = append(addresses[row.verdict], row.address)
		versions[row.verdict] = append(versions[row.verdict], row.version)
	}
	marked := 0
	for verdict, statement := range []string{rowTaken: layout.taken, rowUnreadable: layout.unreadable} {
		if len(versions[verdict]) == 0 {
			continue
		}
		err := t.ask(ctx, func(ctx context.Context) error {
			tag, err := t.pool.Exec(ctx, statement, addresses[verdict], versions[verdict])
			marked += int(tag.RowsAffected())
			return err
		})
		if err != nil {
			return err
		}
	}
	if marked < len(rows) {
		for _, row := range rows {
			unmarked[row.version] = row.verdict
		}
	}
	return nil
}

func checkTable(ctx context.Context, source *config.Source) (string, error) {
	u, err := openUpstream(ctx, source)
	if err != nil {
		return "", err
	}
	defer u.Close()
	layout, err := u.inspect(ctx, source.Settings.(*config.TableSource), nil)
	if err != nil {
		return "", err
	}
	var waiting int64
	err = u.ask(ctx, func(ctx context.Context) error {
		for _, statement := range []string{layout.taken, layout.unreadable} {
			if _, err := u.pool.Exec(ctx, "EXPLAIN "+statement, []string{}, []string{}); err != nil {
				return err
			}
		}
		return u.pool.QueryRow(ctx, layout.count).Scan(&waiting)
	})
	return fmt.Sprintf("rows waiting in %s: %d", layout.name, waiting), err
}
