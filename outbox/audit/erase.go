package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/outbox"
)

// unfinishedErasures selects those that are on record but not carried out. Carrying
// one out always leaves a row for the event that records it.
const unfinishedErasures = `
	SELECT message FROM millrace.events e
	WHERE type = 'message.erased' AND NOT EXISTS (SELECT FROM millrace.erased x WHERE x.position = e.position)`

// keepErasing finishes erasures now and at each signal. It retries by itself, so that a failure does not stop the sealing.
func keepErasing(ctx context.Context, pool *pgxpool.Pool, signals <-chan struct{}) {
	for complained := false; ; {
		var retry <-chan time.Time
		err := finishErasures(ctx, pool)
		if err != nil {
			retry = time.After(time.Second)
			if !complained && ctx.Err() == nil && !outbox.IsOutage(err) {
				slog.Warn("cannot finish an erasure, and will keep trying", "error", err)
			}
		}
		complained = err != nil
		select {
		case <-signals:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func finishErasures(ctx context.Context, pool *pgxpool.Pool) error {
	rows, _ := pool.Query(ctx, unfinishedErasures)
	numbers, err := pgx.CollectRows(rows, pgx.RowTo[domain.Number])
	if err != nil {
		return fmt.Errorf("look for unfinished erasures: %w", err)
	}
	for _, number := range numbers {
		if err := Erase(ctx, outbox.New(pool), number); err != nil {
			return err
		}
	}
	return nil
}

// Erase carries out a message's message.erased event, all at once. Repeating it is harmless.
func Erase(ctx context.Context, log *outbox.Log, number domain.Number) error {
	history, err := log.History(ctx, number)
	if err != nil {
		return err
	}
	var positions []domain.Position
	for _, e := range history {
		positions = append(positions, e.Position)
		if erased, ok := e.Data.(*domain.MessageErased); ok {
			err := pgx.BeginTxFunc(ctx, log.Pool(), pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
				return removeContent(ctx, tx, e.Position, append(positions, erased.Copies...))
			})
			if err != nil {
				return fmt.Errorf("erase message %d: %w", number, err)
			}
			return nil
		}
	}
	return fmt.Errorf("erase message %d: no erasure of it is on record", number)
}

func removeContent(ctx context.Context, tx pgx.Tx, erasure domain.Position, positions []domain.Position) error {
	// Erasures take turns, since two may share a reply.
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(1296649292, 41), set_config('synchronous_commit', 'on', true)`); err != nil {
		return err
	}
	batch := new(pgx.Batch)
	err := readWhere(ctx, tx, `position = ANY ($1)`, func(r *record) error {
		data, headers := withoutHeaders(r.Type, r.Data)
		if r.Body != nil || headers != nil {
			batch.Queue(`UPDATE millrace.events SET body = NULL, data = $2::text::json WHERE position = $1`, r.At(), string(data))
		} else if r.At() != erasure {
			return nil
		}
		batch.Queue(`INSERT INTO millrace.erased VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, r.At(), erasure, digestOf(r.Body), digestOf(headers))
		return nil
	}, positions)
	if err != nil {
		return err
	}
	// A subscriber's refusal may quote what it was sent. Its next attempt records a fresh one.
	batch.Queue(`UPDATE millrace.subscriptions SET reply = NULL`)
	return tx.SendBatch(ctx, batch).Close()
}

func digestOf(content []byte) []byte {
	if content == nil {
		return nil
	}
	digest := sha256.Sum256(content)
	return digest[:]
}

// batchReach is how far apart the outcomes of one call are looked for. They
// are decided together, so at most a few appends lie between them.
const batchReach = 50_000

// Shared is what other messages hold of the replies that a message got to its batches.
type Shared struct {
	// Spare lists the events whose copy is only the evidence of a failed call.
	Spare []domain.Position
	// Holders lists the messages whose later steps, result or compensation may read their copy.
	Holders []domain.Number
}

// SharedReplies finds the copies of the replies in a message's history.
func SharedReplies(ctx context.Context, log *outbox.Log, history []domain.Event) (shared Shared, err error) {
	for i := range history {
		if exchange, _, ok := domain.ExchangeOf(&history[i]); !ok || exchange.Batch < 2 {
			continue
		}
		rows, _ := log.Pool().Query(ctx, `
			WITH own AS MATERIALIZED (
				SELECT message, flow, body, substring(data::text FROM '"started":"[^"]*"') AS started
				FROM millrace.events WHERE position = $1)
			SELECT e.position, e.message, e.type = 'step.failed' AND strpos(e.data::text, '"unaccepted":true') = 0
			FROM millrace.events e JOIN own ON e.flow = own.flow AND e.message <> own.message AND e.body = own.body
			WHERE e.position BETWEEN $2 AND $3 AND strpos(e.data::text, own.started) > 0 ORDER BY e.position`,
			history[i].Position, history[i].Position-batchReach, history[i].Position+batchReach)
		var (
			position domain.Position
			holder   domain.Number
			spare    bool
		)
		_, err := pgx.ForEachRow(rows, []any{&position, &holder, &spare}, func() error {
			if spare {
				shared.Spare = append(shared.Spare, position)
			} else {
				shared.Holders = append(shared.Holders, holder)
			}
			return nil
		})
		if err != nil {
			return Shared{}, fmt.Errorf("find the copies of the reply in event %d: %w", history[i].Position, err)
		}
	}
	slices.Sort(shared.Holders)
	shared.Holders = slices.Compact(shared.Holders)
	return shared, nil
}
