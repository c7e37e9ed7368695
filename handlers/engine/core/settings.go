package core

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"millrace/domain"
)

// defaultPool takes the work of a pool that has left the configuration.
const defaultPool = "default"

// Settings are the limits that the log does not record with a flow.
type Settings struct {
	Workers  map[string]int // by pool; "default" must be there
	Backends map[string]BackendSettings
}

// BackendSettings are a backend's limits.
type BackendSettings struct {
	Absent   bool // another node has brought it in, and this one does not know how to call it
	Policy   domain.BackendPolicy
	MaxCalls int           // at once; zero is no limit
	Interval time.Duration // between the starts of two calls; zero is no limit
}

// Configure puts settings in force. They must cover every backend that the state has.
func (c *Core) Configure(settings Settings) {
	c.configured, c.lacking = true, false
	for name, backend := range settings.Backends {
		c.lacking = c.lacking || backend.Absent
		g := c.gates[name]
		if g == nil {
			g = &gate{health: domain.Health{Name: name}}
			c.gates[name] = g
		}
		if g.nextCall != 0 { // the pause after the last call is that of the new rate
			g.nextCall = g.nextCall.Add(backend.Interval - g.Interval)
		}
		g.BackendSettings, g.health.Policy, g.calls.max = backend, backend.Policy, backend.MaxCalls
		g.health.Breaker = c.newBreaker(name, backend.Policy.SuspendAfter)
		g.spell++
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Workers)) {
		if c.pool(name) == nil {
			c.pools = append(c.pools, &pool{name: name, shares: map[*gate]*int{}})
		}
	}
	slices.SortFunc(c.pools, func(a, b *pool) int { return cmp.Compare(a.name, b.name) })
	c.workers = settings.Workers
	c.applyLimits()
	c.markShared()
	c.touchAll()
}

// absentBackend names a backend of a message's steps that this node cannot call, if there is one. Such a message waits.
func (c *Core) absentBackend(m *domain.Message) string {
	if !c.lacking {
		return ""
	}
	for _, step := range c.state.PlanOf(m).Steps {
		for _, name := range step.Backends() {
			if c.gates[name].Absent {
				return name
			}
		}
	}
	return ""
}

// applyLimits sizes the pools and flows as configured, or as the log has overridden that since.
func (c *Core) applyLimits() {
	for _, p := range c.pools {
		p.workers = cmp.Or(c.state.Control.Workers[p.name], c.workers[p.name])
	}
	for name := range c.state.Control.Flows {
		c.flow(name).max = c.state.MaxGroups(name)
	}
}

// markShared finds the pools that serve more than one backend.
func (c *Core) markShared() {
	users := map[string]map[string]bool{}
	for name := range c.state.Control.Flows {
		for _, step := range c.state.Current(name).Steps {
			if users[step.Pool] == nil {
				users[step.Pool] = map[string]bool{}
			}
			for _, backend := range step.Backends() {
				users[step.Pool][backend] = true
			}
		}
	}
	for _, p := range c.pools {
		p.shared = len(users[p.name]) > 1
	}
}

func (c *Core) pool(name string) *pool {
	for _, p := range c.pools {
		if p.name == name {
			return p
		}
	}
	return nil
}

// poolFor gives the pool that the configuration in force has for a step, whichever version the message runs under.
func (c *Core) poolFor(flow string, step *domain.PlanStep) *pool {
	name, current := step.Pool, c.state.Current(flow).Steps
	for i := range current {
		if current[i].Name == step.Name {
			name = current[i].Pool
		}
	}
	if p := c.pool(name); p != nil && p.workers > 0 {
		return p
	}
	return c.pool(defaultPool)
}

// flow holds a flow to its max_groups. It counts the groups that have a call out.
func (c *Core) flow(name string) *allowance {
	limit := c.flows[name]
	if limit == nil {
		limit = new(allowance)
		c.flows[name] = limit
	}
	return limit
}
