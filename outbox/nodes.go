package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Node is a hub process that holds the shards, or stands by for them.
type Node struct {
	Process
	Since, LeaseUntil time.Time
	// Lapsed means that it holds the shards, but has stopped renewing its lease.
	Lapsed bool
	Shards []int
}

// Nodes lists the holder of the shards, and the standbys that have lately been heard from.
func (l *Log) Nodes(ctx context.Context) ([]Node, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT host, pid, address, started, lease_until, lease_until <= now(),
		       ARRAY(SELECT shard FROM millrace.shards s WHERE s.node = n.node AND shard <> $1 ORDER BY shard)
		FROM millrace.nodes n
		UNION ALL
		SELECT host, pid, address, started, lease_until, false, '{}' FROM millrace.standbys s
		WHERE lease_until > now()
		  AND NOT EXISTS (SELECT FROM millrace.nodes n WHERE (n.host, n.pid, n.address) = (s.host, s.pid, s.address))`, controlShard)
	nodes, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (n Node, err error) {
		err = row.Scan(&n.Host, &n.PID, &n.Address, &n.Since, &n.LeaseUntil, &n.Lapsed, &n.Shards)
		return n, err
	})
	if err != nil {
		return nil, fmt.Errorf("list the nodes: %w", err)
	}
	return nodes, nil
}

// Standby puts a node that waits for the shards on the list, without touching the log.
// Nothing depends on that list, so a failure to write it is only a reason to try again later.
type Standby struct {
	Log  *Log
	Self Process

	heard time.Time
}

// Announce may be called as often as the node asks for the shards.
func (s *Standby) Announce(ctx context.Context) {
	if time.Since(s.heard) < renewInterval {
		return
	}
	s.heard = time.Now()
	s.write(ctx, `
		WITH silent AS (DELETE FROM millrace.standbys WHERE lease_until < now() AND (host, pid, address) <> ($1, $2, $3))
		INSERT INTO millrace.standbys VALUES ($1, $2, $3, now(), now() + $4)
		ON CONFLICT (host, pid, address) DO UPDATE SET lease_until = excluded.lease_until`, leaseDuration)
}

// Withdraw is for a node that has taken the shards, or is stopping.
func (s *Standby) Withdraw(ctx context.Context) {
	if !s.heard.IsZero() {
		s.heard = time.Time{}
		s.write(context.WithoutCancel(ctx), `DELETE FROM millrace.standbys WHERE (host, pid, address) = ($1, $2, $3)`)
	}
}

func (s *Standby) write(ctx context.Context, sql string, more ...any) {
	ctx, cancel := context.WithTimeout(ctx, renewInterval)
	defer cancel()
	_, _ = s.Log.pool.Exec(ctx, sql, append([]any{s.Self.Host, s.Self.PID, s.Self.Address}, more...)...)
}
