package domain

import "time"

func init() {
	register[ConfigApplied]()
	register[FlowPaused]()
	register[FlowResumed]()
	register[FlowTuned]()
	register[PoolResized]()
	register[BackendSuspended]()
	register[BackendProbeFailed]()
	register[BackendHalted]()
	register[BackendResumed]()
	register[BackendConfirmed]()
}

// ConfigApplied puts a configuration in force. Its body is the whole
// configuration with secrets hidden.
type ConfigApplied struct {
	Digest   string           `json:"digest"`
	Flows    map[string]*Plan `json:"flows"`
	Backends []string         `json:"backends"`
	Sources  []string         `json:"sources,omitempty"`
}

// FlowPaused stops a flow's calls.
type FlowPaused struct{ Reasoned }

// FlowResumed lets a paused flow go on.
type FlowResumed struct{ Reasoned }

// FlowTuned overrides a flow's settings until the configuration is next loaded. Nil leaves a setting as it is.
type FlowTuned struct {
	Reasoned
	Tuning
}

// Tuning holds the settings of a flow that can be changed while it runs.
type Tuning struct {
	Window    *time.Duration `json:"window_ns,omitempty"`
	MaxGroups *int           `json:"max_groups,omitempty"`
}

// PoolResized overrides a pool's workers until the configuration is next loaded.
type PoolResized struct {
	Reasoned
	Pool    string `json:"pool"`
	Workers int    `json:"workers"`
}

// Outage says why a backend is not called, and when it is next tried.
type Outage struct {
	Backend string        `json:"backend"`
	Cause   string        `json:"cause"`
	Fix     string        `json:"fix,omitempty"`
	Until   Time          `json:"until,omitempty"`
	Wait    time.Duration `json:"wait_ns,omitempty"` // what the next wait doubles
}

// BackendSuspended stops calls to a backend: until a probe succeeds, or, by hand, until it is resumed.
type BackendSuspended struct {
	Reasoned
	Outage
	Manual bool `json:"manual,omitempty"`
}

// BackendProbeFailed prolongs a suspension.
type BackendProbeFailed struct{ Outage }

// BackendHalted stops calls to a backend until a person mends its settings.
type BackendHalted struct{ Outage }

// BackendResumed lets calls to a backend go on.
type BackendResumed struct {
	Reasoned
	Backend string `json:"backend"`
}

// BackendConfirmed records a step's first success at an address. From then on
// a 404 there is about the message, not the address.
type BackendConfirmed struct {
	Backend string  `json:"backend"`
	Step    string  `json:"step"`
	Address Address `json:"address"`
}

func (*ConfigApplied) Type() EventType      { return "config.applied" }
func (*FlowPaused) Type() EventType         { return "flow.paused" }
func (*FlowResumed) Type() EventType        { return "flow.resumed" }
func (*FlowTuned) Type() EventType          { return "flow.tuned" }
func (*PoolResized) Type() EventType        { return "pool.resized" }
func (*BackendSuspended) Type() EventType   { return "backend.suspended" }
func (*BackendProbeFailed) Type() EventType { return "backend.probe_failed" }
func (*BackendHalted) Type() EventType      { return "backend.halted" }
func (*BackendResumed) Type() EventType     { return "backend.resumed" }
func (*BackendConfirmed) Type() EventType   { return "backend.confirmed" }
