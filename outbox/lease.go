package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"millrace/domain"
)

const (
	leaseDuration = 7 * time.Second
	renewInterval = time.Second
	// leaseMargin is how long before its lease ends a node stops calling.
	leaseMargin = time.Second
	// controlShard holds the configuration and the state of backends.
	controlShard = -1
)

// Process identifies a running hub.
type Process struct {
	Host    string
	PID     int
	Address string
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d, %s)", p.Host, p.PID, p.Address) }

// HeldError says who holds the shards.
type HeldError struct{ Holder Process }

func (e *HeldError) Error() string { return "the hub at " + e.Holder.String() + " runs this database" }

// Lease is a node's right to decide and to call, for every shard.
type Lease struct {
	log   *Log
	node  [16]byte
	fence Fence
	// Taken is the event that records the takeover.
	Taken domain.Position
	// Silent, if set before [Lease.Keep], is called whenever a renewal gets no answer at all and the lease has lapsed.
	Silent func()

	renewal atomic.Pointer[renewal]
	failing atomic.Bool
}

// renewal ties the database's clock to this machine's monotonic one.
type renewal struct {
	asked    time.Time
	database domain.Time
}

// Acquire takes every shard, and records that in the log. It fails with a
// [HeldError] while another node's lease runs, unless gone knows that node to
// be dead, which is how a hub takes its shards back at once after a crash.
func (l *Log) Acquire(ctx context.Context, self Process, gone func(Process) bool) (*Lease, error) {
	lease := &Lease{log: l, fence: Fence{Shards: domain.Shards + 1}}
	rand.Read(lease.node[:])
	taken := &domain.ShardsTaken{Node: self.String()}
	for shard := controlShard; shard < domain.Shards; shard++ {
		taken.Shards = append(taken.Shards, shard)
	}
	seen, holder, live, err := l.holder(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the shards: %w", err)
	}
	if live && !gone(*holder) {
		return nil, &HeldError{*holder}
	}
	lease.fence.Epoch, taken.Epoch, taken.Crashed = seen+1, seen+1, holder != nil
	// One statement, so that the log's lock is never held while waiting for this client.
	tag, err := l.pool.Exec(ctx, `
		WITH locked AS MATERIALIZED (SELECT millrace.lock_log()),
		taken AS (UPDATE millrace.shards SET epoch = epoch + 1, node = $1 FROM locked WHERE epoch = $2 RETURNING 1),
		forgotten AS (DELETE FROM millrace.nodes WHERE EXISTS (SELECT FROM taken))
		INSERT INTO millrace.nodes SELECT $1, $3, $4, $5, now(), now() + $6 WHERE EXISTS (SELECT FROM taken)`,
		lease.node, seen, self.Host, self.PID, self.Address, leaseDuration)
	switch {
	// Another node was quicker. Above read committed, that shows as a failure to serialize.
	case sqlState(err) == "40001" || (err == nil && tag.RowsAffected() == 0):
		return l.Acquire(ctx, self, gone)
	case err != nil:
		return nil, fmt.Errorf("take the shards: %w", err)
	}
	if err := lease.renew(ctx); err != nil {
		return nil, err
	}
	events, err := l.Append(ctx, lease.fence, domain.Event{Data: taken})
	if err != nil {
		return nil, err
	}
	lease.Taken = events[0].Position
	return lease, nil
}

// holder reads the shards' epoch and, unless they were released, who has them.
func (l *Log) holder(ctx context.Context) (epoch int64, holder *Process, live bool, err error) {
	var (
		held    bool
		process Process
	)
	err = l.pool.QueryRow(ctx, `
		SELECT epoch, s.node IS NOT NULL, coalesce(host, ''), coalesce(pid, 0), coalesce(address, ''), coalesce(lease_until > now(), false)
		FROM millrace.shards s LEFT JOIN millrace.nodes n USING (node) WHERE shard = $1`, controlShard).
		Scan(&epoch, &held, &process.Host, &process.PID, &process.Address, &live)
	if held {
		holder = &process
	}
	return epoch, holder, live, err
}

// Fence is what appends must name while the lease lasts.
func (l *Lease) Fence() Fence { return l.fence }

// Now is the time by the database's clock, whatever this machine's says.
func (l *Lease) Now() domain.Time {
	last := l.renewal.Load()
	return last.database.Add(time.Since(last.asked))
}

// Valid reports whether it is certain that no other node can have taken over.
func (l *Lease) Valid() bool { return time.Since(l.renewal.Load().asked) < leaseDuration-leaseMargin }

// Healthy reports whether the lease is valid and the database answers. One failed renewal may be just a stale connection.
func (l *Lease) Healthy() bool { return l.Valid() && !l.failing.Load() }

// Await returns once the lease is valid.
func (l *Lease) Await(ctx context.Context) error {
	for !l.Valid() {
		if !sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
	return nil
}

// Keep renews the lease until ctx ends or another node has taken over. A lease
// that lapsed while the database was away is renewed too, if nobody took it.
func (l *Lease) Keep(ctx context.Context) error {
	for pause := renewInterval; sleep(ctx, pause); {
		err := l.renew(ctx)
		l.failing.Store(err != nil && pause == retryPause)
		switch pause = renewInterval; {
		case errors.Is(err, ErrDeposed):
			return err
		case err != nil:
			slog.Debug("cannot renew the lease", "error", err)
			if l.Silent != nil && !l.Valid() && (errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err)) {
				l.Silent()
			}
			l.log.pool.Reset()
			pause = retryPause
		}
	}
	return ctx.Err()
}

func (l *Lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaseDuration)
	defer cancel()
	asked := time.Now()
	var at time.Time
	err := l.log.pool.QueryRow(ctx, `
		UPDATE millrace.nodes SET lease_until = clock_timestamp() + $2 WHERE node = $1 RETURNING clock_timestamp()`,
		l.node, leaseDuration).Scan(&at)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return ErrDeposed
	case err != nil:
		return fmt.Errorf("renew the lease: %w", err)
	}
	// The database read its clock somewhere within the round trip. Taking the
	// end of it errs towards later timers, never earlier ones.
	next := &renewal{asked: asked, database: domain.At(at).Add(-time.Since(asked))}
	if last := l.renewal.Load(); last != nil {
		next.database = max(next.database, last.database.Add(asked.Sub(last.asked)))
	}
	l.renewal.Store(next)
	return nil
}

// Release gives the shards up, and vouches that every call made under the lease is on record.
func (l *Lease) Release(ctx context.Context) error {
	_, err := l.log.pool.Exec(ctx, `
		WITH forgotten AS (DELETE FROM millrace.nodes WHERE node = $1)
		UPDATE millrace.shards SET node = NULL WHERE node = $1`, l.node)
	if err != nil {
		return fmt.Errorf("release the shards: %w", err)
	}
	return nil
}
