package outbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// outageGrace is how long the other nodes get to renew their leases after the database has been away.
const outageGrace = 3 * time.Second

// Standing says whether a node wants shards.
type Standing string

// The standings of a node. An outdated one lacks part of the hub's configuration.
const (
	Starting Standing = "starting"
	Active   Standing = "active"
	Outdated Standing = "outdated"
	Stopping Standing = "stopping"
)

// Node is a process that has joined the hub.
type Node struct {
	Process
	Epoch             domain.Epoch
	Standing          Standing
	Since, LeaseUntil time.Time
	Lapsed            bool // it has stopped renewing its lease
	Errands           bool // some wait for it

	head domain.Position
}

// Nodes lists the hub's nodes, oldest first.
func (l *Log) Nodes(ctx context.Context) ([]Node, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT host, pid, address, epoch, standing, started, lease_until, lease_until <= now(),
		       EXISTS (SELECT FROM millrace.errands e WHERE e.epoch = n.epoch AND NOT taken), `+headSQL+`
		FROM millrace.nodes n ORDER BY epoch`)
	nodes, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (n Node, err error) {
		err = row.Scan(&n.Host, &n.PID, &n.Address, &n.Epoch, &n.Standing, &n.Since, &n.LeaseUntil, &n.Lapsed, &n.Errands, &n.head)
		return n, err
	})
	if err != nil {
		return nil, fmt.Errorf("list the nodes: %w", err)
	}
	return nodes, nil
}

// Roster lists the nodes that can still append, this one among them. It expels
// those whose leases have ended. Seen is a position that this node has applied.
func (l *Lease) Roster(ctx context.Context, seen domain.Position) ([]Node, error) {
	nodes, err := l.company(ctx, seen)
	if err != nil {
		return nil, err
	}
	// A lease that has ended only because the database's clock has just jumped is about to be renewed.
	lapsed := func(n Node) bool { return n.Lapsed && domain.At(n.LeaseUntil) < l.Now().Add(leaseMargin) }
	if !slices.ContainsFunc(nodes, lapsed) || !l.Valid() || time.Since(l.renewal.Load().regained) < outageGrace {
		return nodes, nil
	}
	if err := l.log.expel(ctx, `lease_until <= now() AND epoch <> $1`, l.Epoch); err != nil {
		return nil, err
	}
	return l.company(ctx, seen)
}

// company lists the nodes, and fails unless this one is among them.
func (l *Lease) company(ctx context.Context, seen domain.Position) ([]Node, error) {
	nodes, err := l.log.Nodes(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(nodes) > 0 && nodes[0].head < seen:
		return nil, fmt.Errorf("%w: the log ends at %d, but this node has seen %d", ErrRewound, nodes[0].head, seen)
	case !slices.ContainsFunc(nodes, func(n Node) bool { return n.Epoch == l.Epoch }):
		return nil, ErrDeposed
	}
	return nodes, nil
}

// expel ends the leases of the nodes that meet a condition. It needs no lock on the log: an
// append that has passed the fence holds that lock, and so comes before any takeover.
func (l *Log) expel(ctx context.Context, condition string, argument any) error {
	_, err := l.pool.Exec(ctx, `
		WITH gone AS (DELETE FROM millrace.nodes WHERE `+condition+` RETURNING node)
		DELETE FROM millrace.tenures WHERE node IN (SELECT node FROM gone)`, argument)
	if err != nil {
		return fmt.Errorf("end a lease: %w", err)
	}
	return nil
}

// Declare tells the other nodes where this one stands.
func (l *Lease) Declare(ctx context.Context, standing Standing) error {
	if _, err := l.log.pool.Exec(ctx, `UPDATE millrace.nodes SET standing = $2 WHERE node = $1`, [16]byte(l.fence), standing); err != nil {
		return fmt.Errorf("declare this node %s: %w", standing, err)
	}
	return nil
}
