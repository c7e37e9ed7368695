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
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

const (
	leaseDuration = 7 * time.Second
	renewInterval = time.Second
	// leaseMargin is how long before its lease ends a node stops calling.
	leaseMargin = time.Second
)

// Process identifies a running hub.
type Process struct {
	Host    string
	PID     int
	Address string
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d, %s)", p.Host, p.PID, p.Address) }

// Lease is a node's right to append and to call. Which shards it may decide for, the log says.
type Lease struct {
	Self  Process
	Epoch domain.Epoch
	// Joined is where the log ended when the lease began.
	Joined domain.Position
	// Silent, if set before [Lease.Keep], is called when the connections made so far are of no more use: a renewal
	// has found the server read-only, or has got no answer at all and the lease has lapsed.
	Silent func()

	log     *Log
	fence   Fence
	renewal atomic.Pointer[renewal]
	failing atomic.Bool
	// line carries every renewal. With other connections all stuck on a server that
	// has vanished, a fresh one would succeed, and the node would keep its shards idle.
	line *pgxpool.Conn
}

// renewal ties the database's clock to this machine's monotonic one.
type renewal struct {
	asked    time.Time
	database domain.Time
	regained time.Time // when the database last came back to this node or put its clock forward; or never
}

// Join makes this process a node of the hub. It first expels the nodes that
// gone knows to be dead, so that their shards need not wait for their leases.
func (l *Log) Join(ctx context.Context, self Process, gone func(Process) bool) (*Lease, error) {
	lease := &Lease{log: l, Self: self}
	rand.Read(lease.fence[:])
	nodes, err := l.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if gone(node.Process) {
			if err := l.expel(ctx, `epoch = $1`, node.Epoch); err != nil {
				return nil, err
			}
		}
	}
	err = l.pool.QueryRow(ctx, `
		WITH tenure AS (INSERT INTO millrace.tenures (node) VALUES ($1) RETURNING epoch)
		INSERT INTO millrace.nodes SELECT $1, epoch, $2, $3, $4, $5, now(), now() + $6 FROM tenure
		RETURNING epoch, `+headSQL,
		[16]byte(lease.fence), self.Host, self.PID, self.Address, Starting, leaseDuration).Scan(&lease.Epoch, &lease.Joined)
	if err != nil {
		return nil, fmt.Errorf("join the hub: %w", err)
	}
	defer lease.hangUp()
	return lease, lease.renew(ctx)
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

// Keep renews the lease until ctx ends or this node has been expelled. A lease
// that lapsed while the database was away is renewed too, if nobody minded.
func (l *Lease) Keep(ctx context.Context) error {
	defer l.hangUp()
	for pause := time.Duration(0); sleep(ctx, pause); {
		err := l.renew(ctx)
		l.failing.Store(err != nil && pause == retryPause)
		switch pause = renewInterval; {
		case errors.Is(err, ErrDeposed):
			return err
		case err != nil:
			slog.Debug("cannot renew the lease", "error", err)
			unanswered := errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err)
			if l.Silent != nil && (sqlState(err) == readOnlyServer || (unanswered && !l.Valid())) {
				l.Silent()
			}
			l.hangUp()
			l.log.pool.Reset()
			pause = retryPause
		}
	}
	return ctx.Err()
}

func (l *Lease) hangUp() {
	if l.line != nil {
		l.line.Release()
		l.line = nil
	}
}

func (l *Lease) renew(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, leaseDuration)
	defer cancel()
	if l.line == nil {
		if l.line, err = l.log.pool.Acquire(ctx); err != nil {
			return fmt.Errorf("renew the lease: %w", err)
		}
	}
	asked := time.Now()
	var at time.Time
	err = l.line.QueryRow(ctx, `
		UPDATE millrace.nodes SET lease_until = clock_timestamp() + $2 WHERE node = $1 RETURNING clock_timestamp()`,
		[16]byte(l.fence), leaseDuration).Scan(&at)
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
		// The clock runs on smoothly, unless the database's own has been put back or is slower.
		expected := last.database.Add(asked.Sub(last.asked))
		next.database = min(max(next.database, expected), domain.At(at))
		if next.regained = last.regained; time.Since(last.asked) > leaseDuration/2 || next.database.Sub(expected) > leaseMargin {
			next.regained = time.Now()
		}
	}
	l.renewal.Store(next)
	return nil
}

// Leave ends the lease. Whoever takes a shard that was not released before counts its running calls as unknown.
func (l *Lease) Leave(ctx context.Context) error {
	return l.log.expel(ctx, `node = $1`, [16]byte(l.fence))
}
