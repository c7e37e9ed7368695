package domain

import (
	"cmp"
	"maps"
	"time"
)

// BackendState says whether a backend is called.
type BackendState string

// The states of a backend.
const (
	BackendActive      BackendState = "active"
	BackendIsSuspended BackendState = "suspended"
	BackendIsHalted    BackendState = "halted"
)

// Backend is what the log says of a backend.
type Backend struct {
	State  BackendState  `json:"state"`
	Since  Time          `json:"since"`
	Closed Position      `json:"closed,omitempty"` // the event that ended its last active spell
	Until  Time          `json:"until,omitempty"`  // when it may be probed
	Wait   time.Duration `json:"wait_ns,omitempty"`
	Cause  string        `json:"cause,omitempty"`
	Fix    string        `json:"fix,omitempty"`
	Manual bool          `json:"manual,omitempty"`
	// AwaySince is when its present outage began or, if it is active, its last one.
	AwaySince Time `json:"away_since,omitempty"`
}

// Probing reports whether the backend comes back by itself, once a probe succeeds.
func (b Backend) Probing() bool { return b.State == BackendIsSuspended && !b.Manual }

// Flow is what the log says of a configured flow.
type Flow struct {
	Version  Position `json:"version"`
	Paused   Position `json:"paused,omitempty"`
	PausedAt Time     `json:"paused_at,omitempty"`
	Tuning
}

// Address is a hash of where a step's calls go.
type Address string

// Control is the state that belongs to the whole hub rather than to a group.
type Control struct {
	Config    Position           `json:"config"` // the config.applied event in force
	Digest    string             `json:"digest"`
	Flows     map[string]*Flow   `json:"flows"`
	Backends  map[string]Backend `json:"backends"`
	Confirmed map[Address]bool   `json:"confirmed"`
	Workers   map[string]int     `json:"workers"` // pools that have been resized
	Sources   map[string]Source  `json:"sources,omitempty"`
	Holders   map[Epoch]Holding  `json:"holders"`
	Crashes   []Crash            `json:"crashes,omitempty"` // oldest first
}

func newControl() Control {
	return Control{Flows: map[string]*Flow{}, Backends: map[string]Backend{}, Confirmed: map[Address]bool{}, Workers: map[string]int{}, Holders: map[Epoch]Holding{}}
}

// Backend returns what the log says of a backend.
func (c *Control) Backend(name string) Backend { return c.Backends[name] }

func (c *Control) clone() *Control {
	clone := *c
	clone.Backends, clone.Confirmed, clone.Workers = maps.Clone(c.Backends), maps.Clone(c.Confirmed), maps.Clone(c.Workers)
	clone.Sources, clone.Holders = maps.Clone(c.Sources), maps.Clone(c.Holders)
	clone.Flows = make(map[string]*Flow, len(c.Flows))
	for name, flow := range c.Flows {
		copied := *flow
		clone.Flows[name] = &copied
	}
	return &clone
}

// applyControl reports whether the event was one of the hub's own.
func (s *State) applyControl(e *Event) bool {
	c := &s.Control
	switch data := e.Data.(type) {
	case *ConfigApplied:
		s.configure(e, data)
	case *ShardsTaken:
		c.take(e, data)
	case *ShardsReleased:
		c.release(data.Shards)
	case *FlowPaused:
		c.Flows[e.Flow].Paused, c.Flows[e.Flow].PausedAt = e.Position, e.Time
	case *FlowResumed:
		c.Flows[e.Flow].Paused, c.Flows[e.Flow].PausedAt = 0, 0
	case *FlowTuned:
		flow := c.Flows[e.Flow]
		flow.Window, flow.MaxGroups = cmp.Or(data.Window, flow.Window), cmp.Or(data.MaxGroups, flow.MaxGroups)
	case *PoolResized:
		c.Workers[data.Pool] = data.Workers
	case *BackendSuspended:
		c.close(e, BackendIsSuspended, data.Outage, data.Manual)
	case *BackendProbeFailed:
		c.close(e, BackendIsSuspended, data.Outage, false)
	case *BackendHalted:
		c.close(e, BackendIsHalted, data.Outage, false)
	case *BackendResumed:
		c.resume(e, data.Backend)
	case *SourceSuspended:
		c.suspendSource(e, data)
	case *SourceResumed:
		c.setSource(data.Source, Source{Since: e.Time})
	case *LookupsRefreshed: // each node has its own cache, which starts empty
	case *BackendConfirmed:
		c.Confirmed[data.Address] = true
	default:
		return false
	}
	s.changed.control = true
	return true
}

func (c *Control) close(e *Event, state BackendState, outage Outage, manual bool) {
	b := c.Backends[outage.Backend]
	if b.State == BackendActive {
		b.Closed, b.AwaySince = e.Position, e.Time
	}
	if b.State != state {
		b.State, b.Since = state, e.Time
	}
	b.Until, b.Wait, b.Cause, b.Fix, b.Manual = outage.Until, outage.Wait, outage.Cause, outage.Fix, manual
	c.Backends[outage.Backend] = b
}

func (c *Control) resume(e *Event, name string) {
	resumed := Backend{State: BackendActive, Since: e.Time}
	if was := c.Backends[name]; was.State != BackendActive {
		resumed.AwaySince = was.AwaySince
	}
	c.Backends[name] = resumed
}

func (s *State) configure(e *Event, config *ConfigApplied) {
	c := &s.Control
	c.Config, c.Digest = e.Position, config.Digest
	clear(c.Workers)
	for _, flow := range c.Flows {
		flow.Tuning = Tuning{}
	}
	maps.DeleteFunc(c.Flows, func(name string, _ *Flow) bool { return config.Flows[name] == nil })
	for name, plan := range config.Flows {
		if c.Flows[name] == nil {
			c.Flows[name] = new(Flow)
		} else if s.Current(name).Digest == plan.Digest {
			continue
		}
		key := PlanKey{name, e.Position}
		c.Flows[name].Version, s.plans[key] = e.Position, plan
		s.changed.plans = append(s.changed.plans, key)
	}
	backends := make(map[string]Backend, len(config.Backends))
	for _, name := range config.Backends {
		backend, known := c.Backends[name]
		if !known {
			backend = Backend{State: BackendActive, Since: e.Time}
		}
		backends[name] = backend
	}
	c.Backends = backends
	c.configureSources(e, config.Sources)
}
