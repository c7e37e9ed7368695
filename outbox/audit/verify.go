package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

// sealPatience is how long a running hub is given to seal what it had appended when a check began.
const sealPatience = 5 * time.Second

// Verification says what to check the log with.
type Verification struct {
	Folder string // of the archive's files; empty for where they were written
	Expect *Link  // a head that was kept elsewhere
	// Progress is told how far the check has got.
	Progress func(done, total domain.Position)
}

// Report is the outcome of a verification. The log is whole and unaltered if there are no findings.
type Report struct {
	Findings
	Head     Link            // of the sealed part
	Unsealed domain.Position // how many events follow that
	Archived domain.Position
	Erasures int // on record, but not yet carried out
}

// Verify holds the whole log, as of one moment, against its seals. The pool must allow two connections.
func Verify(ctx context.Context, pool *pgxpool.Pool, v Verification) (*Report, error) {
	if err := awaitSeals(ctx, pool); err != nil {
		return nil, err
	}
	report := new(Report)
	err := inSnapshot(ctx, pool, func(tx pgx.Tx) (err error) {
		if report.Head, err = lastSeal(ctx, tx); err != nil {
			return err
		}
		c := &checker{db: pool, sealed: report.Head.Position, expect: v.Expect, claims: map[domain.Position][]claim{}}
		// Whoever cuts the log short must also hide it from all that remember its length.
		err = tx.QueryRow(ctx, `
			SELECT greatest((SELECT max(last) FROM millrace.heads), (SELECT position FROM millrace.snapshot), $1::bigint),
			       millrace.archived(), (SELECT count(*) FROM (`+unfinishedErasures+`) e)`, c.sealed).
			Scan(&c.head, &report.Archived, &report.Erasures)
		if err != nil {
			return fmt.Errorf("read the log's head: %w", err)
		}
		c.compare()
		err = readAll(ctx, tx, v.Folder, c.head, func(r *record) error {
			if c.link.Position%pageEvents == 0 {
				v.Progress(c.link.Position, c.head)
			}
			return c.check(ctx, r)
		})
		c.finish()
		report.Findings, report.Unsealed = c.Findings, c.head-c.sealed
		return err
	})
	return report, err
}

// inSnapshot reads the log as of one moment. The lock comes first, so that no
// partition is dropped between that moment and its being read.
func inSnapshot(ctx context.Context, pool *pgxpool.Pool, read func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `LOCK TABLE millrace.events IN ACCESS SHARE MODE; SET LOCAL jit = off`); err != nil {
			return fmt.Errorf("read the log: %w", err)
		}
		return read(tx)
	})
}

// readAll visits the archive's records and then the database's, those outside the log's bounds included.
func readAll(ctx context.Context, tx pgx.Tx, folder string, head domain.Position, visit visitor) error {
	files, err := listFiles(ctx, tx, folder)
	if err != nil {
		return err
	}
	if err := readPage(ctx, tx, beforeAll, 0, visit); err != nil {
		return err
	}
	var after domain.Position
	for _, f := range files {
		if err := f.read(ctx, visit); err != nil {
			return err
		}
		after = f.end.Position
	}
	// The head may be false, and as far off as a bigint goes.
	var last domain.Position
	if err := tx.QueryRow(ctx, `SELECT coalesce(max(position), 0) FROM millrace.events WHERE position <= $1`, head).Scan(&last); err != nil {
		return fmt.Errorf("read the log: %w", err)
	}
	if err := readRecords(ctx, tx, after, last, visit); err != nil {
		return err
	}
	return readPage(ctx, tx, head, afterAll, visit)
}

// awaitSeals waits, while a hub runs, for the seals to reach the present head.
func awaitSeals(ctx context.Context, pool *pgxpool.Pool) error {
	var (
		ready bool
		head  domain.Position
	)
	err := pool.QueryRow(ctx, `SELECT to_regclass('millrace.seals') IS NOT NULL`).Scan(&ready)
	if err == nil && !ready {
		return errors.New("this database holds no sealed log: name the one that `millrace serve` uses")
	}
	if err == nil {
		err = pool.QueryRow(ctx, `SELECT coalesce(max(last), 0) FROM millrace.heads`).Scan(&head)
	}
	for end := time.Now().Add(sealPatience); err == nil && time.Now().Before(end); time.Sleep(sealInterval / 5) {
		err = pool.QueryRow(ctx, `
			SELECT coalesce((SELECT last FROM millrace.seals ORDER BY first DESC LIMIT 1), 0) >= $1
			       OR NOT EXISTS (SELECT FROM millrace.nodes WHERE lease_until > now())`, head).Scan(&ready)
		if ready {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("read the log's head: %w", err)
	}
	return nil
}
