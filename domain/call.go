package domain

import (
	"net/http"
	"time"
)

// Call is the request that a message needs made next.
type Call struct {
	// Message is a copy, safe to read while the state moves on.
	Message *Message
	Plan    *Plan
	Target
	// Unknown means that an earlier call under the same key may have taken effect.
	Unknown  bool
	Probe    bool
	Deadline Time // never for a compensation
}

// Target is a step of a plan, forwards or backwards.
type Target struct {
	Index int
	Undo  bool
}

// Backend names the backend that a target calls.
func (t Target) Backend(plan *Plan) string {
	if t.Undo {
		return plan.Steps[t.Index].UndoBackend
	}
	return plan.Steps[t.Index].Backend
}

// Step is the step that the call makes or undoes.
func (c *Call) Step() *PlanStep { return &c.Plan.Steps[c.Index] }

// StepKey is the key of the step's own call, which a compensation refers to.
func (c *Call) StepKey() string {
	return c.Message.Seed.StepKey(c.Step().Name, c.Message.Progress.Step(c.Index).Run)
}

// Key is the call's idempotency key.
func (c *Call) Key() string {
	if !c.Undo {
		return c.StepKey()
	}
	step := c.Message.Progress.Step(c.Index)
	return c.Message.Seed.CompensationKey(c.Step().Name, step.Run, step.UndoRun)
}

// Once reports whether the call must never be made twice.
func (c *Call) Once() bool { return !c.Undo && c.Step().Once }

// Announced reports whether [StepStarted] must be committed before the call is made.
func (c *Call) Announced() bool { return c.Probe || c.Once() }

// UndoesDoubt reports whether the call compensates a step that may still be on its way to the backend.
func (c *Call) UndoesDoubt() bool {
	return c.Undo && c.Message.Progress.Step(c.Index).Status == Unknown
}

// NextTarget says which call a group's active message needs, if it needs one
// rather than a decision. The call may not be due yet.
func (s *State) NextTarget(g *Group) (Target, bool) {
	m := g.active
	if m == nil {
		return Target{}, false
	}
	plan, p := s.PlanOf(m), m.Progress
	if p.Undoing {
		index := p.nextUndo(plan)
		return Target{Index: index, Undo: true}, index >= 0
	}
	index := p.nextStep(plan)
	return Target{Index: index}, index >= 0 && !p.Cancel && p.Failure == nil && (!p.Try.Started || !plan.Steps[index].Once)
}

// CallFor describes the call that [State.NextTarget] named.
func (s *State) CallFor(g *Group, target Target) Call {
	m := g.active
	call := Call{Message: m.Clone(), Plan: s.PlanOf(m), Target: target, Unknown: s.mayHaveRun(m, target)}
	if !target.Undo {
		call.Deadline = s.Deadline(m)
	}
	return call
}

// IsCurrent reports whether the flow's present steps would make the same call.
func (s *State) IsCurrent(call *Call) bool {
	return call.Plan.sameStep(s.Current(call.Message.group.Key.Flow), call.Index)
}

// Deadline is when a message that is still going forwards fails, or never.
func (s *State) Deadline(m *Message) Time {
	if limit := s.Current(m.group.Key.Flow).Deadline; limit > 0 {
		return m.Since().Add(limit)
	}
	return 0
}

// mayHaveRun reports whether the target's call may have taken effect without that being on record.
func (s *State) mayHaveRun(m *Message, target Target) bool {
	plan, p := s.PlanOf(m), m.Progress
	switch {
	case p.Try.Unknown || p.Try.Started || (!target.Undo && p.Step(target.Index).Status == Unknown):
		return true
	case !m.Active || (!target.Undo && plan.Steps[target.Index].Once):
		return false
	default:
		return s.Control.Crash.interrupted(p.Try, m.group.Key.Flow, target.Backend(plan))
	}
}

// Result is what a worker saw of a call.
type Result struct {
	Class       Class
	Sent        bool // request bytes may have reached the backend
	Status      int  // zero without a whole reply
	ContentType string
	Body        []byte // the reply, or the error of an expression
	RetryAfter  time.Duration
	Cause, Fix  string
	Started     Time
	Took        time.Duration

	Skipped     bool // the step's condition was false
	Expression  bool // an expression failed
	Unaccepted  bool // the backend said yes, but its reply did not pass
	Overridden  bool // on_status or classify chose the class
	Interrupted bool // the hub cut the call short, for a deadline or to stop
	Resent      bool // the reply is to a second copy, sent after the connection broke under the first
}

// Unknown reports whether the call may have taken effect without saying so.
func (r *Result) Unknown() bool {
	switch r.Status {
	case 0:
		return r.Sent
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
		return true
	default:
		return r.Resent
	}
}

// DefaultClass classes a status when the configuration does not.
func DefaultClass(status int, afterUnknown bool) Class {
	switch status {
	case http.StatusUnauthorized:
		return ClassHalt
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return ClassSuspend
	case http.StatusForbidden, http.StatusRequestTimeout:
		return ClassRetry
	case http.StatusConflict:
		if afterUnknown { // the first call may still be running
			return ClassRetry
		}
	}
	switch status / 100 {
	case 2:
		return ClassOK
	case 3:
		return ClassSuspend
	case 4:
		return ClassFail
	default:
		return ClassRetry
	}
}
