package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/outbox"
)

// Archiving says what to move out of the database, and where.
type Archiving struct {
	Before time.Time // a partition goes if its last event is older
	Folder string
	// Moved is told of each file once its events have left the log.
	Moved func(first, last domain.Position, path string)
}

// Archive moves whole partitions to files, oldest first, and says why it
// stopped where it did. The pool must allow three connections.
func Archive(ctx context.Context, pool *pgxpool.Pool, a Archiving) (reason string, err error) {
	if a.Folder, err = filepath.Abs(a.Folder); err != nil {
		return "", err
	}
	if err := awaitSeals(ctx, pool); err != nil {
		return "", err
	}
	alone, err := pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return "", fmt.Errorf("archive the log: %w", err)
	}
	defer alone.Rollback(ctx) //nolint:errcheck // a broken connection frees the lock too
	var (
		locked bool
		size   domain.Position
	)
	// A prepared statement would keep its snapshot, and finishing a detach waits for every older one.
	switch err := alone.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(1296649292, 42), partition_size FROM millrace.layout`,
		pgx.QueryExecModeSimpleProtocol).Scan(&locked, &size); {
	case err != nil:
		return "", fmt.Errorf("archive the log: %w", err)
	case !locked:
		return "", errors.New("another `millrace archive` is at work on this database: let it finish")
	}
	for {
		files, err := listFiles(ctx, pool, "")
		if err != nil {
			return "", err
		}
		var start Link
		if len(files) > 0 {
			start = files[len(files)-1].end
			// Dropping comes here so that it also finishes a run that was cut short.
			if err := dropPartition(ctx, pool, int64(start.Position/size)); err != nil {
				return "", err
			}
		}
		err = a.move(ctx, pool, start, ((start.Position+1)/size+1)*size-1)
		if stop, stopped := errors.AsType[obstacle](err); stopped {
			return string(stop), nil
		}
		if err != nil {
			return "", err
		}
	}
}

// move archives the events after start, up to the last position of their partition.
func (a Archiving) move(ctx context.Context, pool *pgxpool.Pool, start Link, last domain.Position) error {
	f := file{folder: a.Folder, first: start.Position + 1, end: Link{Position: last}}
	if err := checkAge(ctx, pool, f, a.Before); err != nil {
		return err
	}
	erased, err := checkIdle(ctx, pool, f)
	if err != nil {
		return err
	}
	if f.end, err = write(ctx, pool, start, f); err != nil {
		return fmt.Errorf("archive positions %d to %d, which stay in the database: %w", f.first, last, err)
	}
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(`+outbox.ArchiveLock+`)`); err != nil {
			return err
		}
		// An ended message may have been cancelled or erased meanwhile. From here on none can be.
		erasedNow, err := checkIdle(ctx, tx, f)
		if err == nil && erasedNow != erased {
			err = obstacle(fmt.Sprintf("a message among positions %d to %d was erased meanwhile: run this again", f.first, last))
		}
		if err != nil {
			return errors.Join(err, os.Remove(f.path()))
		}
		_, err = tx.Exec(ctx, `INSERT INTO millrace.archives VALUES ($1, $2, $3, $4)`, f.first, last, f.end.Hash[:], f.folder)
		return err
	})
	if err != nil {
		return fmt.Errorf("record the archive %s: %w", f.path(), err)
	}
	a.Moved(f.first, last, f.path())
	return nil
}

// write gives a file its name only once it is on the disk and has been read
// back against the seals. It returns the chain's value at the file's end.
func write(ctx context.Context, pool *pgxpool.Pool, start Link, f file) (end Link, err error) {
	if err := os.MkdirAll(f.folder, 0o700); err != nil {
		return end, err
	}
	partial, err := os.OpenFile(f.path()+".partial", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return end, err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	err = encodeFile(partial, func(visit visitor) error { return readRecords(ctx, pool, start.Position, f.end.Position, visit) })
	if err != nil {
		return end, err
	}
	if _, err := partial.Seek(0, io.SeekStart); err != nil {
		return end, err
	}
	if end, err = checkFile(ctx, pool, start, f, func(visit visitor) error { return decodeFile(ctx, partial, visit) }); err != nil {
		return end, err
	}
	// Only what an interrupted run left of this very log may be replaced.
	if _, err := checkFile(ctx, pool, start, f, func(visit visitor) error { return f.read(ctx, visit) }); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return end, fmt.Errorf("%s exists, and holds other events: give each database a folder of its own", f.path())
	}
	if err := os.Rename(partial.Name(), f.path()); err != nil {
		return end, err
	}
	return end, errors.Join(syncFolder(f.folder), syncFolder(filepath.Dir(f.folder)))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// checkFile holds a file's records against the seals. The last seal may end after the file, so the database supplies the rest.
func checkFile(ctx context.Context, pool *pgxpool.Pool, start Link, f file, read func(visitor) error) (end Link, err error) {
	c := &checker{db: pool, link: start, claims: map[domain.Position][]claim{}}
	err = pool.QueryRow(ctx, `SELECT last FROM millrace.seals WHERE first <= $1 ORDER BY first DESC LIMIT 1`, f.end.Position).Scan(&c.sealed)
	if err != nil {
		return end, fmt.Errorf("read the seal of position %d: %w", f.end.Position, err)
	}
	c.sealed, c.head = max(c.sealed, f.end.Position), f.end.Position
	visit := func(r *record) error { return c.check(ctx, r) }
	if err := read(visit); err != nil {
		return end, err
	}
	c.passMissing(c.head, "removed")
	end, c.head = c.link, c.sealed
	if err := readRecords(ctx, pool, end.Position, c.head, visit); err != nil {
		return end, err
	}
	if c.passMissing(c.head, "removed"); len(c.Listed) > 0 {
		return end, fmt.Errorf("%s: run `millrace verify`", c.Listed[0])
	}
	return end, nil
}

// dropPartition takes no lock that an append would wait for. It waits for older readers, such as a backup.
func dropPartition(ctx context.Context, pool *pgxpool.Pool, part int64) error {
	var (
		name      string
		detaching *bool // nil if it is no partition
	)
	err := pool.QueryRow(ctx, `
		SELECT name, (SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = to_regclass(name))
		FROM millrace.partition_name($1) AS name`, part).Scan(&name, &detaching)
	if err == nil && detaching != nil {
		how := " CONCURRENTLY"
		if *detaching {
			how = " FINALIZE"
		}
		_, err = pool.Exec(ctx, `ALTER TABLE millrace.events DETACH PARTITION `+name+how)
	}
	if err == nil {
		_, err = pool.Exec(ctx, `DROP TABLE IF EXISTS `+name)
	}
	if err != nil {
		return fmt.Errorf("drop partition %d, which is archived: %w: run this again", part, err)
	}
	return nil
}
