package outbox

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

const (
	// subscriptionPrefix keeps subscriptions' cursors apart from those of the hub's own followers.
	subscriptionPrefix = "subscription "
	replyKept          = 2048
)

// Subscription is how far a subscription has got. None of it is in the log, where it would feed subscriptions for ever.
type Subscription struct {
	Position domain.Position // every chosen event up to here has been delivered
	Setback
}

// Setback says why the last delivery did not get through. It is empty if it did.
type Setback struct {
	Cause, Fix string
	Reply      []byte
}

// Subscriptions reads those that have ever started, by name.
func (l *Log) Subscriptions(ctx context.Context) (map[string]Subscription, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT s.name, coalesce(position, shelved, 0), cause, fix, reply
		FROM millrace.subscriptions s LEFT JOIN millrace.cursors c ON c.name = $1 || s.name`, subscriptionPrefix)
	var (
		all  = map[string]Subscription{}
		name string
		s    Subscription
	)
	_, err := pgx.ForEachRow(rows, []any{&name, &s.Position, &s.Cause, &s.Fix, &s.Reply}, func() error {
		all[name] = s
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the subscriptions: %w", err)
	}
	return all, nil
}

// ShelveSubscriptions puts aside the cursors of all but the named, so that they hold up no archiving and yet can be taken up again.
func (l *Log) ShelveSubscriptions(ctx context.Context, except []string) error {
	_, err := l.pool.Exec(ctx, `
		WITH gone AS (
			DELETE FROM millrace.cursors c USING millrace.subscriptions s
			WHERE c.name = $1 || s.name AND s.name <> ALL (coalesce($2::text[], '{}')) RETURNING s.name, c.position)
		UPDATE millrace.subscriptions s SET shelved = gone.position FROM gone WHERE s.name = gone.name`, subscriptionPrefix, except)
	if err != nil {
		return fmt.Errorf("shelve the subscriptions that are no longer configured: %w", err)
	}
	return nil
}

// Subscriber follows the log for one subscription, and keeps its [Subscription].
type Subscriber struct {
	log  *Log
	name string
}

// Subscriber names a subscription.
func (l *Log) Subscriber(name string) Subscriber { return Subscriber{l, name} }

// Bookmark is where a subscription takes up again.
type Bookmark struct {
	Sending domain.Position  // the end of the last batch that was begun
	Shelved *domain.Position // its cursor, if [Log.ShelveSubscriptions] has taken that away
}

// Open registers the subscription. It forgets the last failure, which may have been mended.
func (s Subscriber) Open(ctx context.Context) (mark Bookmark, err error) {
	err = s.log.pool.QueryRow(ctx, `
		INSERT INTO millrace.subscriptions (name) VALUES ($1)
		ON CONFLICT (name) DO UPDATE SET cause = '', fix = '', reply = NULL
		RETURNING sending, CASE WHEN NOT EXISTS (SELECT FROM millrace.cursors c WHERE c.name = $2 || $1) THEN shelved END`,
		s.name, subscriptionPrefix).Scan(&mark.Sending, &mark.Shelved)
	return mark, s.failed("open", err)
}

// Follow is [Log.Follow] under the subscription's cursor.
func (s Subscriber) Follow(ctx context.Context, start domain.Position, consume Consumer) error {
	return s.log.Follow(ctx, subscriptionPrefix+s.name, start, consume)
}

// Sending records where a batch ends, so that after a crash it is sent again as it was.
func (s Subscriber) Sending(ctx context.Context, last domain.Position) error {
	_, err := s.log.pool.Exec(ctx, `UPDATE millrace.subscriptions SET sending = $2 WHERE name = $1`, s.name, last)
	return s.failed("begin a batch of", err)
}

// Failed records why a delivery did not get through. The reply may quote the
// events that were sent, so it is not kept if one of them has been erased.
func (s Subscriber) Failed(ctx context.Context, why Setback, sent ...domain.Record) error {
	err := pgx.BeginTxFunc(ctx, s.log.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE millrace.subscriptions SET cause = $2, fix = $3, reply = $4 WHERE name = $1`,
			s.name, why.Cause, why.Fix, why.Reply[:min(len(why.Reply), replyKept)])
		if err != nil {
			return err
		}
		// Now that the row is locked, an erasure either shows here or will clear the reply itself.
		_, err = tx.Exec(ctx, `
			UPDATE millrace.subscriptions SET reply = NULL
			WHERE name = $1 AND EXISTS (SELECT FROM millrace.erased WHERE position = ANY ($2))`, s.name, positionsOf(sent))
		return err
	})
	return s.failed("record a failure of", err)
}

// WithoutErasedHeaders takes out of records, in place, the kept headers that have been erased since they were read.
func (l *Log) WithoutErasedHeaders(ctx context.Context, records []domain.Record) error {
	if !slices.ContainsFunc(records, func(r domain.Record) bool { return bytes.Contains(r.Data, []byte(`"headers":{"`)) }) {
		return nil
	}
	rows, _ := l.pool.Query(ctx, `
		SELECT place - 1, (SELECT data::text FROM millrace.events WHERE position = at)
		FROM unnest($1::bigint[]) WITH ORDINALITY wanted (at, place) JOIN millrace.erased x ON x.position = at
		WHERE headers_digest IS NOT NULL`, positionsOf(records))
	var (
		place int
		data  string
	)
	_, err := pgx.ForEachRow(rows, []any{&place, &data}, func() error {
		records[place].Data = []byte(data)
		return nil
	})
	if err != nil {
		return fmt.Errorf("look for erasures from event %d on: %w", records[0].Position, err)
	}
	return nil
}

// Delivered moves the cursor within a page, so that a crash repeats one delivery at most.
func (s Subscriber) Delivered(ctx context.Context, last domain.Position) error {
	_, err := s.log.pool.Exec(ctx, `
		WITH mended AS (UPDATE millrace.subscriptions SET cause = '', fix = '', reply = NULL WHERE name = $1 AND cause <> '')
		UPDATE millrace.cursors SET position = $3 WHERE name = $2 || $1 AND position < $3`, s.name, subscriptionPrefix, last)
	return s.failed("move the cursor of", err)
}

func (s Subscriber) failed(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s subscription %s: %w", action, s.name, err)
}

func positionsOf(records []domain.Record) []int64 {
	positions := make([]int64, len(records))
	for i := range records {
		positions[i] = int64(records[i].Position)
	}
	return positions
}
