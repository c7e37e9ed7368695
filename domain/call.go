package domain

import "slices"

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
	// LookedUp is what the request has just found in lookups. Its worker sets it, to be recorded before the call.
	LookedUp []byte
}

// Target is a step of a plan, or one chunk of it, forwards or backwards.
type Target struct {
	Index int
	Chunk int // from 1; zero for the step as a whole
	Undo  bool
}

// Step is the step that the call makes or undoes.
func (c *Call) Step() *PlanStep { return &c.Plan.Steps[c.Index] }

// Try is how the call has fared so far.
func (c *Call) Try() *Try { return c.Message.Progress.TryOf(c.Target) }

// StepKey is the key of the step's own call, which a compensation refers to.
func (c *Call) StepKey() string {
	return c.Message.Seed.StepKey(c.Step().Name, c.Chunk, c.Message.Progress.Effect(c.Target).Run)
}

// Key is the call's idempotency key.
func (c *Call) Key() string {
	if !c.Undo {
		return c.StepKey()
	}
	effect := c.Message.Progress.Effect(c.Target)
	return c.Message.Seed.CompensationKey(c.Step().Name, c.Chunk, effect.Run, effect.UndoRun)
}

// Once reports whether the call must never be made twice.
func (c *Call) Once() bool { return !c.Undo && c.Step().Once }

// Announced reports whether [StepStarted] must be committed before the call is made.
func (c *Call) Announced() bool { return c.Probe || c.Once() || c.LookedUp != nil }

// UndoesDoubt reports whether the call compensates a step that may still be on its way to the backend.
func (c *Call) UndoesDoubt() bool {
	return c.Undo && c.Message.Progress.Effect(c.Target).Status == Unknown
}

// Need is the call that a message needs next.
type Need struct {
	Target
	Due Time
	// Busy means that every call which it may make now is being made.
	Busy bool
}

// NextCall says which call a group's active message needs beside those that
// are running, if it needs one rather than a decision.
func (s *State) NextCall(g *Group, running []Target) (Need, bool) {
	m := g.active
	if m == nil {
		return Need{}, false
	}
	plan, p := s.PlanOf(m), m.Progress
	need := Need{Due: p.Try.Due, Busy: len(running) > 0}
	if p.Undoing {
		var found bool
		need.Target, found = p.nextUndo(plan)
		return need, found
	}
	need.Index = p.nextStep(plan)
	if need.Index < 0 || p.Cancel || p.Failure != nil || (p.Try.Started && plan.Steps[need.Index].Once) {
		return Need{}, false
	}
	if split := p.Step(need.Index).Split; split != nil {
		need.Busy = true
		for _, chunk := range split.open() {
			target, due := Target{Index: need.Index, Chunk: chunk}, split.Chunks[chunk-1].Try.Due
			if !slices.Contains(running, target) && (need.Busy || due < need.Due) {
				need = Need{Target: target, Due: due}
			}
		}
	}
	return need, true
}

// CallFor describes the call that [State.NextCall] named.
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
	step, try := &plan.Steps[target.Index], p.TryOf(target)
	switch {
	case try.Unknown || try.Started || (!target.Undo && p.Effect(target).Status == Unknown):
		return true
	case !m.Active || try.Ready == 0:
		return false
	case !target.Undo && (step.Once || m.BackendOf(plan, target) == "" || (step.Parallel > 0 && target.Chunk == 0)): // an event comes before any call
		return false
	default:
		return s.Control.interrupted(*try, m.group.Key, m.BackendOf(plan, target))
	}
}
