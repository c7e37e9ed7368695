package domain

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// turnLength is how long a node keeps its part of a limit that is too small for every node to have one.
const turnLength = 500 * time.Millisecond

// Claim is one node's standing towards a limit on what runs at once in the whole hub.
type Claim struct {
	Wanted  int  `json:"wanted"`
	Granted int  `json:"granted"`
	Taken   int  `json:"taken"`           // its grant, or more while earlier calls still run
	Since   Time `json:"since,omitempty"` // when it last went from no grant to some
}

// Claims are the nodes' claims on one limit.
type Claims map[Epoch]Claim

// Part is what a node may have now: its fair share, as far as the others have let go of it.
func (c Claims) Part(node Epoch, total int, now Time) int {
	free := total
	for other, claim := range c {
		if other != node {
			free -= claim.Taken
		}
	}
	return max(0, min(free, c.fairShares(total, now)[node]))
}

// fairShares fills every want evenly, and spreads what is left so that an idle node can start at once.
func (c Claims) fairShares(left int, now Time) map[Epoch]int {
	inTurn := func(claim Claim) Time {
		if claim.Granted > 0 && now.Sub(claim.Since).Abs() < turnLength {
			return -1
		}
		return claim.Since
	}
	nodes := slices.Sorted(maps.Keys(c))
	hungry, shares := slices.Clone(nodes), map[Epoch]int{}
	slices.SortStableFunc(hungry, func(a, b Epoch) int { return cmp.Compare(inTurn(c[a]), inTurn(c[b])) })
	for left > 0 && len(hungry) > 0 {
		each := max(left/len(hungry), 1)
		for _, node := range hungry {
			more := min(each, c[node].Wanted-shares[node], left)
			shares[node], left = shares[node]+more, left-more
		}
		hungry = slices.DeleteFunc(hungry, func(node Epoch) bool { return shares[node] == c[node].Wanted })
	}
	slices.SortStableFunc(nodes, func(a, b Epoch) int { return cmp.Compare(c[b].Granted-shares[b], c[a].Granted-shares[a]) })
	for place, node := range nodes {
		shares[node] += Quota(left, len(nodes), place)
	}
	return shares
}

// Limits is how the nodes share the hub's limits at present. It is no part of the log.
type Limits struct {
	Claims   map[string]Claims `json:"claims"`             // by limit
	Paces    map[string]Time   `json:"paces"`              // by rate: how far ahead its turns are given out
	Reserved Time              `json:"reserved,omitempty"` // when turns were last given out
}

// Forget drops the claims of nodes that have left, and the turns that are over.
func (l *Limits) Forget(left func(Epoch) bool, now Time) {
	for _, claims := range l.Claims {
		maps.DeleteFunc(claims, func(node Epoch, _ Claim) bool { return left(node) })
	}
	maps.DeleteFunc(l.Claims, func(_ string, claims Claims) bool { return len(claims) == 0 })
	maps.DeleteFunc(l.Paces, func(_ string, until Time) bool { return until < now })
}

// PutBackFrom reports whether the clock has been put back since an earlier reading, by more than nodes' readings differ.
func (t Time) PutBackFrom(earlier Time) bool { return earlier.Sub(t) > 5*time.Second }

// Reserve gives out the next stretch of a rate, and returns its start.
func (l *Limits) Reserve(rate string, length time.Duration, now Time) Time {
	if now.PutBackFrom(l.Reserved) {
		clear(l.Paces)
	}
	l.Reserved = now
	from := max(l.Paces[rate], now)
	l.Paces[rate] = from.Add(length)
	return from
}
