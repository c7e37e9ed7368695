package notices

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

// cursorPrefix keeps these cursors apart from those of the log's other followers.
const cursorPrefix = "notify "

var errSuperseded = errors.New("another node has taken the notifications over")

// store holds one notifier's watch, and its notices until they are delivered.
type store struct {
	pool     *pgxpool.Pool
	name     string
	revision int64
}

// forgetAllBut drops the notifiers that have left the configuration, so that one which comes back tells nothing of the time between.
func forgetAllBut(ctx context.Context, pool *pgxpool.Pool, names []string) error {
	_, err := pool.Exec(ctx, `
		WITH gone AS (DELETE FROM millrace.notifiers WHERE name <> ALL (coalesce($2::text[], '{}')) RETURNING name)
		DELETE FROM millrace.cursors c USING gone WHERE c.name = $1 || gone.name`, cursorPrefix, names)
	if err != nil {
		return fmt.Errorf("forget the notifications that are no longer configured: %w", err)
	}
	return nil
}

// open takes the watch over from whoever had it. A new one begins after start.
func (s *store) open(ctx context.Context, start domain.Position) (w *watch, err error) {
	err = s.pool.QueryRow(ctx, `
		INSERT INTO millrace.notifiers AS n (name, state) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET revision = n.revision + 1 RETURNING revision, state`, s.name, newWatch(start)).Scan(&s.revision, &w)
	return w, s.failed("open", err)
}

// save stores the watch with the notices that were cut from it, all or nothing.
func (s *store) save(ctx context.Context, w *watch, due []notice) error {
	err := s.pool.QueryRow(ctx, `
		WITH saved AS (UPDATE millrace.notifiers SET revision = revision + 1, state = $3 WHERE name = $1 AND revision = $2 RETURNING revision),
		queued AS (
			INSERT INTO millrace.notices (notifier, content)
			SELECT $1, content FROM saved, json_array_elements($4) WITH ORDINALITY due (content, place) ORDER BY place)
		SELECT revision FROM saved`, s.name, s.revision, w, due).Scan(&s.revision)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errSuperseded
	}
	return s.failed("save", err)
}

// now is the time on the log's clock, which all nodes share.
func (s *store) now(ctx context.Context) (now domain.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT (extract(epoch FROM now()) * 1e6)::bigint`).Scan(&now)
	return now, s.failed("read the clock for", err)
}

// queued is a notice in the store.
type queued struct {
	number int64
	key    string
	notice
}

// next returns the notice whose turn it is, or nil.
func (s *store) next(ctx context.Context) (*queued, error) {
	var q queued
	err := s.pool.QueryRow(ctx, `
		SELECT number, key::text, content FROM millrace.notices WHERE notifier = $1 ORDER BY refused NULLS FIRST, number LIMIT 1`,
		s.name).Scan(&q.number, &q.key, &q.notice)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &q, s.failed("read", err)
}

func (s *store) delivered(ctx context.Context, q *queued) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM millrace.notices WHERE notifier = $1 AND number = $2`, s.name, q.number)
	return s.failed("record a delivery of", err)
}

// refused sends a notice to the back of the line, since the fault may be its own.
func (s *store) refused(ctx context.Context, q *queued) error {
	_, err := s.pool.Exec(ctx, `UPDATE millrace.notices SET refused = now() WHERE notifier = $1 AND number = $2`, s.name, q.number)
	return s.failed("record a refusal of", err)
}

func (s *store) failed(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the notifications of %s: %w", action, s.name, err)
}
