package projections

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/outbox"
)

// hubPatience is how long a running hub gets to write what a rebuild has already folded.
const hubPatience = 3 * time.Second

// PostgreSQL's error codes.
const (
	lockNotAvailable = "55P03"
	undefinedTable   = "42P01"
)

// ErrRebuilding means that two rebuilds have met.
var ErrRebuilding = errors.New("another rebuild is running on this database: let that one finish")

// Rebuilt is the outcome of a rebuild.
type Rebuilt struct {
	// From is where an interrupted rebuild had got to, or zero.
	From, Position domain.Position
	// Repaired counts the rows that were not what the log makes them.
	Repaired int64
}

// Rebuild replays the log into tables beside the live ones, and then makes the
// live ones equal to them in one transaction. It carries on from one that was
// interrupted. A hub may be running, and reloads if anything was repaired. progress may be nil.
func Rebuild(ctx context.Context, pool *pgxpool.Pool, source outbox.Pages, progress func(done, total domain.Position)) (Rebuilt, error) {
	r := rebuild{pool: pool, source: source, progress: progress}
	err := r.run(ctx)
	if errors.Is(err, ErrMoved) {
		err = ErrRebuilding
	}
	if err != nil {
		return Rebuilt{}, fmt.Errorf("rebuild the projections: %w", err)
	}
	return r.outcome, nil
}

type rebuild struct {
	pool     *pgxpool.Pool
	source   outbox.Pages
	progress func(done, total domain.Position)
	fold     *Fold
	outcome  Rebuilt
}

func (r *rebuild) run(ctx context.Context) error {
	// The lock lasts as long as this transaction, which also holds behind PgBouncer.
	return pgx.BeginTxFunc(ctx, r.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if err := r.begin(ctx, tx); err != nil {
			return err
		}
		// Again while the log grows, so that little is left to do with the hub's writer held up.
		for round := 0; round < 5; round++ {
			head, err := outbox.New(r.pool).Head(ctx)
			if err != nil {
				return err
			}
			behind := head - r.fold.State.Position
			if err := r.fold.replay(ctx, r.source, head, r.progress); err != nil {
				return err
			}
			if behind < replayStride {
				break
			}
		}
		r.awaitHub(ctx)
		return r.swap(ctx, tx)
	})
}

// begin takes up the tables of an interrupted rebuild, unless they are unfit.
func (r *rebuild) begin(ctx context.Context, tx pgx.Tx) error {
	// The wait lets the server notice that a killed rebuild has gone.
	_, err := tx.Exec(ctx, `
		SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0;
		SET LOCAL lock_timeout = '10s'; SELECT pg_advisory_xact_lock(1296649292, 7); SET LOCAL lock_timeout = 0`)
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && refusal.Code == lockNotAvailable {
		return ErrRebuilding
	} else if err != nil {
		return err
	}
	head, err := outbox.New(r.pool).Head(ctx)
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && refusal.Code == undefinedTable {
		return errors.New("this database holds no log: name the one that `millrace serve` uses")
	} else if err != nil {
		return err
	}
	store := &Store{pool: r.pool, tables: rebuilt}
	if r.fold, err = store.Load(ctx); err == nil && r.fold.State.Position <= head {
		r.outcome.From = r.fold.State.Position
		return nil
	} else if err != nil && !errors.Is(err, ErrDamaged) {
		return err
	}
	if err := rebuilt.drop(ctx, r.pool); err != nil {
		return err
	}
	if err := rebuilt.create(ctx, r.pool); err != nil {
		return err
	}
	r.fold, err = store.Load(ctx)
	return err
}

// awaitHub keeps a hub that is merely a moment behind from being taken for one in need of repair.
func (r *rebuild) awaitHub(ctx context.Context) {
	for end := time.Now().Add(hubPatience); time.Now().Before(end); time.Sleep(flushInterval / 8) {
		if at, err := live.stamp(ctx, r.pool, ""); err != nil || at.position >= r.fold.State.Position {
			return
		}
	}
}

// swap holds the hub's writer off, catches up with it, and replaces the rows that
// differ. Unlike renaming tables, that waits for no reader, and keeps grants and views.
func (r *rebuild) swap(ctx context.Context, tx pgx.Tx) error {
	if err := live.create(ctx, tx); err != nil {
		return err
	}
	// Were this process frozen, it must not hold the writer off for ever.
	if _, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '1min'; LOCK millrace.snapshot IN EXCLUSIVE MODE`); err != nil {
		return err
	}
	at, err := live.stamp(ctx, tx, "")
	if err != nil && !errors.Is(err, ErrDamaged) {
		return err
	} else if err == nil {
		head, err := outbox.New(r.pool).Head(ctx)
		if err != nil {
			return err
		}
		if err := r.fold.replay(ctx, r.source, min(at.position, head), r.progress); err != nil {
			return err
		}
	}
	r.outcome.Position = r.fold.State.Position
	for _, table := range everyTable {
		repaired, err := table.repair(ctx, tx)
		if err != nil {
			return fmt.Errorf("repair millrace.%s: %w; if its columns were changed or it cannot be read, drop it and rebuild again", table.name, err)
		}
		r.outcome.Repaired += repaired
	}
	if r.outcome.Repaired > 0 {
		if _, err := tx.Exec(ctx, `UPDATE millrace.snapshot SET generation = gen_random_uuid()`); err != nil {
			return err
		}
	}
	return rebuilt.drop(ctx, tx)
}

func (t table) repair(ctx context.Context, tx pgx.Tx) (repaired int64, err error) {
	name := `millrace.` + t.name
	err = tx.QueryRow(ctx, `
		WITH wrong AS MATERIALIZED (SELECT `+t.key+t.differing(rebuilt)+`),
		removed AS (DELETE FROM `+name+` WHERE (`+t.key+`) IN (SELECT * FROM wrong))
		SELECT count(*) FROM wrong`).Scan(&repaired)
	if err == nil && repaired > 0 {
		_, err = tx.Exec(ctx, `INSERT INTO `+name+rebuilt.sql(` SELECT * FROM `+name)+` ON CONFLICT DO NOTHING`)
	}
	return repaired, err
}
