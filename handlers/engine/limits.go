package engine

import (
	"context"
	"fmt"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

// claim is what this node last had of a limit.
type claim struct {
	granted int
	wanted  int // at that moment; a group between two calls wants nothing for an instant
}

// shareLimits agrees with the other nodes on max_calls, max_groups and rates. A node lowers its
// part before it says so, and raises it only afterwards, so the parts never add up to more than the whole.
func (e *Engine) shareLimits(ctx context.Context) error {
	e.fold.Lock()
	needs, paces := e.core.Needs(e.lease.Now())
	holds := len(e.fold.State.Control.Holders[e.lease.Epoch].Shards) > 0
	e.fold.Unlock()
	if len(needs) == 0 && len(paces) == 0 && len(e.peers.claims) == 0 {
		return nil
	}
	parts, turns := make([]int, len(needs)), make([]domain.Time, len(paces))
	err := e.lease.ShareLimits(ctx, func(limits *domain.Limits) {
		now, before := e.lease.Now(), map[string]domain.Claim{}
		for name, claims := range limits.Claims {
			before[name] = claims[e.lease.Epoch]
			delete(claims, e.lease.Epoch)
		}
		for i, need := range needs {
			if holds {
				parts[i] = e.claim(limits, need, before[need.Name], now)
			}
		}
		for i, pace := range paces {
			turns[i] = limits.Reserve(fmt.Sprint(pace.Backend, " ", pace.Interval), time.Duration(pace.Calls)*pace.Interval, now)
		}
	})
	if err != nil {
		return err
	}
	clear(e.peers.claims)
	e.update(func() {
		for i, need := range needs {
			e.core.Grant(need.Name, parts[i])
			e.peers.claims[need.Name] = claim{granted: parts[i], wanted: need.Wanted}
		}
		for i, pace := range paces {
			e.core.GrantPace(pace, turns[i])
		}
	})
	return nil
}

// claim enters this node's claim on one limit, and returns its part.
func (e *Engine) claim(limits *domain.Limits, need core.Need, own domain.Claim, now domain.Time) int {
	if limits.Claims[need.Name] == nil {
		limits.Claims[need.Name] = domain.Claims{}
	}
	claims, last := limits.Claims[need.Name], e.peers.claims[need.Name]
	own.Wanted = min(max(need.Wanted, last.wanted), need.Total)
	claims[e.lease.Epoch] = own
	part := claims.Part(e.lease.Epoch, need.Total, now)
	last.granted = min(last.granted, part)
	e.peers.claims[need.Name] = last
	e.fold.Lock()
	own.Taken = max(part, e.core.Grant(need.Name, last.granted))
	e.fold.Unlock()
	if own.Granted == 0 && part > 0 {
		own.Since = now
	}
	own.Granted = part
	claims[e.lease.Epoch] = own
	return part
}
