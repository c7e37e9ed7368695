package core

import (
	"maps"
	"slices"
	"time"

	"millrace/domain"
)

// paceAhead is how much of a rate a node reserves at a time.
const paceAhead = 200 * time.Millisecond

// allowance is this node's part of a limit on what runs at once in the whole hub.
type allowance struct {
	max     int // in the whole hub; zero is no limit
	granted int // to this node, while it shares the hub
	running int
}

func (a *allowance) full(sharing bool) bool {
	return a.max > 0 && (a.running >= a.max || (sharing && a.running >= a.granted))
}

// Need is how this node stands towards one limit of the hub.
type Need struct {
	Name          string
	Total         int
	InUse, Wanted int
}

// Pace asks for some turns under a backend's rate.
type Pace struct {
	Backend  string
	Interval time.Duration
	Calls    int
}

// sharing reports whether other nodes may be making calls.
func (c *Core) sharing() bool { return !c.whole && slices.Contains(c.held[:], false) || c.company }

// Accompany says whether the hub has other nodes. While it has, limits hold only through [Core.Grant] and [Core.GrantPace].
func (c *Core) Accompany(others bool) { c.company = others }

func (c *Core) allowances() map[string]*allowance {
	all := map[string]*allowance{}
	for name, g := range c.gates {
		all["backend "+name] = &g.calls
	}
	for name, limit := range c.flows {
		all["flow "+name] = limit
	}
	return all
}

// Needs lists the limits on calls and groups at once by name, and the rates under which calls wait for a turn.
func (c *Core) Needs(now domain.Time) (needs []Need, paces []Pace) {
	queued := map[*allowance]int{}
	for _, l := range c.lanes {
		if l.queued == 0 || c.stopping || c.state.Control.Flows[l.flow].Paused != 0 {
			continue
		}
		calls := min(l.queued, l.pool.workers)
		if l.gate == nil {
			queued[l.limit] += calls
		} else if backend := c.state.Control.Backend(l.gate.health.Name); backend.State == domain.BackendActive || (backend.Probing() && now >= backend.Until) {
			queued[l.limit] += calls
			queued[&l.gate.calls] += calls
		}
	}
	all := c.allowances()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if a := all[name]; a.max > 0 {
			needs = append(needs, Need{Name: name, Total: a.max, InUse: a.running, Wanted: min(a.max, a.running+queued[a])})
		}
	}
	for name, g := range c.gates {
		if g.Interval > 0 && queued[&g.calls] > 0 && g.turns.until() <= now.Add(paceAhead) {
			paces = append(paces, Pace{name, g.Interval, max(1, min(int(paceAhead/g.Interval), g.demand(queued[&g.calls])))})
		}
	}
	return needs, paces
}

// Grant sets this node's part of a limit that [Core.Needs] has named. It returns how much of the limit the node now takes up.
func (c *Core) Grant(name string, part int) (taken int) {
	a := c.allowances()[name]
	a.granted = part
	return max(part, a.running)
}

// GrantPace gives this node the turns that it asked for, the first of them at a time.
func (c *Core) GrantPace(pace Pace, from domain.Time) {
	g := c.gates[pace.Backend]
	g.turns = append(g.turns, span{from, from.Add(time.Duration(pace.Calls) * pace.Interval)})
}

// followClock starts the rates afresh once the clock has been put back, or their next turns would be as far off.
func (c *Core) followClock(now domain.Time) {
	if now.PutBackFrom(c.clock) {
		for _, g := range c.gates {
			g.nextCall, g.turns, g.rampFrom = min(g.nextCall, now.Add(g.Interval)), nil, now
		}
	}
	c.clock = now
}

// span is a stretch of time in which a backend's rate is this node's alone.
type span struct{ from, until domain.Time }

type spans []span

func (s spans) until() domain.Time {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].until
}

// next drops the spans that are used up, and returns the earliest start of a call from a time on, or never.
func (s *spans) next(from domain.Time) domain.Time {
	for len(*s) > 0 && (*s)[0].until <= from {
		*s = (*s)[1:]
	}
	if len(*s) == 0 {
		return 0
	}
	return max((*s)[0].from, from)
}
