package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/outbox"
)

const (
	// sealInterval is the least time between two seals of a busy log.
	sealInterval = 250 * time.Millisecond
	// sealEvents keeps a seal's row small, however far behind the sealer is.
	sealEvents = 1 << 16
	// waitingCommits is how far the sealer may lag before it has to read the database instead.
	waitingCommits = 32
)

// errResealed means that the chain does not end where this sealer left it.
var errResealed = errors.New("the log or its seals have been changed by someone else")

// seal is a row of millrace.seals.
type seal struct {
	first domain.Position
	end   Link
	marks []byte
}

// sealer extends the chain.
type sealer struct {
	pool *pgxpool.Pool
	digester
	stored Link // the end of the last seal
	open   seal
	// sawErasure, if set, is signalled for each message.erased event.
	sawErasure chan<- struct{}
}

// Keep seals what appended commits, and what other nodes do as far as seen says. It carries out the
// erasures that are on record but not done, until ctx ends. While the log stands still it does nothing.
func Keep(ctx context.Context, pool *pgxpool.Pool, appended *outbox.Log, seen func() domain.Position) error {
	commits, erasures := make(chan outbox.Commit, waitingCommits), make(chan struct{}, 1)
	appended.Witness(commits)
	defer appended.Witness(nil)
	var erasing sync.WaitGroup
	defer erasing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	erasing.Go(func() { keepErasing(ctx, pool, erasures) })
	return (&sealer{pool: pool, sawErasure: erasures}).run(ctx, commits, seen)
}

// SealTail seals the log up to its head, from the database.
func SealTail(ctx context.Context, pool *pgxpool.Pool) error { return (&sealer{pool: pool}).start(ctx) }

func (s *sealer) start(ctx context.Context) (err error) {
	if s.stored, err = lastSeal(ctx, s.pool); err != nil {
		return err
	}
	s.open = seal{first: s.stored.Position + 1, end: s.stored}
	head, err := outbox.New(s.pool).Head(ctx)
	if err != nil {
		return err
	}
	return s.sealUpTo(ctx, head, nil)
}

func (s *sealer) run(ctx context.Context, commits <-chan outbox.Commit, seen func() domain.Position) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	due := time.NewTicker(sealInterval)
	defer due.Stop()
	for {
		var err error
		select {
		case commit := <-commits:
			err = s.take(ctx, commit)
		case <-due.C:
			err = s.sealUpTo(ctx, seen(), commits)
		case <-ctx.Done():
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// sealUpTo reads from the database only what is not among the commits that wait.
func (s *sealer) sealUpTo(ctx context.Context, position domain.Position, commits <-chan outbox.Commit) error {
	for range len(commits) {
		if err := s.take(ctx, <-commits); err != nil {
			return err
		}
	}
	if err := s.read(ctx, position); err != nil {
		return err
	}
	return s.write(ctx)
}

// take digests a commit from memory, so that a row changed since is not sealed as it now stands.
func (s *sealer) take(ctx context.Context, commit outbox.Commit) error {
	if err := s.read(ctx, commit.First()-1); err != nil {
		return err
	}
	var r record
	for row := range commit.Rows {
		if r.Row = *row; r.At() > s.open.end.Position {
			s.add(&r)
		}
	}
	return nil
}

// read catches up from the database.
func (s *sealer) read(ctx context.Context, upTo domain.Position) error {
	for s.open.end.Position < upTo {
		end := min(s.open.end.Position+sealEvents, upTo)
		err := readRecords(ctx, s.pool, s.open.end.Position, end, func(r *record) error {
			s.passMissing(r.At() - 1)
			s.add(r)
			return nil
		})
		if err != nil {
			return err
		}
		if s.passMissing(end); end < upTo {
			if err := s.write(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// passMissing seals a hole with digests that no event has. Verifying goes on
// reporting it, and what follows is protected all the same.
func (s *sealer) passMissing(upTo domain.Position) {
	if s.open.end.Position < upTo {
		slog.Error("events are missing from the log: run `millrace verify`", "from", s.open.end.Position+1, "to", upTo)
	}
	for s.open.end.Position < upTo {
		s.open.add(Hash{})
	}
}

func (s *sealer) add(r *record) {
	s.open.add(s.digest(r))
	if r.isErasure() {
		select {
		case s.sawErasure <- struct{}{}:
		default:
		}
	}
}

func (s *seal) add(digest Hash) {
	s.end.extend(&digest)
	s.marks = append(s.marks, digest[:markBytes]...)
}

// write stores the open seal, provided that it continues the stored chain and
// that the database has its events, which after a failover it may not.
func (s *sealer) write(ctx context.Context) error {
	if s.open.end == s.stored {
		return nil
	}
	tag, err := s.pool.Exec(ctx, `
		INSERT INTO millrace.seals SELECT $1::bigint, $2::bigint, $3, $4
		WHERE $2 <= (SELECT max(last) FROM millrace.heads)
		  AND ($1 = 1 OR $5 = (SELECT hash FROM millrace.seals ORDER BY first DESC LIMIT 1))
		ON CONFLICT DO NOTHING`,
		s.open.first, s.open.end.Position, s.open.end.Hash[:], s.open.marks, s.stored.Hash[:])
	if err == nil && tag.RowsAffected() == 0 {
		err = errResealed
	}
	if err != nil {
		return fmt.Errorf("seal the log up to %d: %w", s.open.end.Position, err)
	}
	s.stored, s.open.first, s.open.marks = s.open.end, s.open.end.Position+1, s.open.marks[:0]
	return nil
}

func lastSeal(ctx context.Context, db querier) (end Link, err error) {
	var hash []byte
	err = db.QueryRow(ctx, `SELECT last, hash FROM millrace.seals ORDER BY first DESC LIMIT 1`).Scan(&end.Position, &hash)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return end, fmt.Errorf("read the last seal: %w", err)
	}
	copy(end.Hash[:], hash)
	return end, nil
}
