package domain

import "slices"

// MaxChunks limits how many calls one step of one message can be cut into.
const MaxChunks = 1000

// Progress is how far a message has got.
type Progress struct {
	Steps    []Step   `json:"steps,omitempty"`
	Run      int      `json:"run,omitempty"`   // retries from the inbox
	Calls    int      `json:"calls,omitempty"` // recorded calls, those of chunks aside
	Try      Try      `json:"try,omitzero"`
	Document *Content `json:"document,omitempty"` // after an edit
	Cancel   bool     `json:"cancel,omitempty"`
	Undoing  bool     `json:"undoing,omitempty"`
	Failure  *Entry   `json:"failure,omitempty"` // why it goes no further
	Entry    *Entry   `json:"entry,omitempty"`   // its open inbox entry
}

// StepStatus says what a step has left behind.
type StepStatus string

// The statuses of a step.
const (
	NotRun     StepStatus = ""
	Done       StepStatus = "done"
	Skipped    StepStatus = "skipped"
	Unknown    StepStatus = "unknown"
	Unaccepted StepStatus = "unaccepted" // the backend said yes, but its reply did not pass
	Partial    StepStatus = "partial"    // some of its chunks are in effect
	Undone     StepStatus = "undone"
)

// MayBeInEffect reports whether the backend holds, or may hold, the step's effect.
func (s StepStatus) MayBeInEffect() bool {
	return s == Done || s == Unknown || s == Unaccepted || s == Partial
}

// Effect is what a step, or one chunk of it, has done at its backend.
type Effect struct {
	Status  StepStatus `json:"status,omitempty"`
	Run     int        `json:"run,omitempty"` // with the seed, fixes its key
	UndoRun int        `json:"undo_run,omitempty"`
	Reply   Content    `json:"reply,omitzero"`
	Stuck   *Entry     `json:"stuck,omitempty"` // its compensation failed for good
	// MaybeUndone means that a compensation which failed for good may have taken effect all the same.
	MaybeUndone bool `json:"maybe_undone,omitempty"`
	// See [Progress.LookedUpAt].
	LookedUp     Position `json:"looked_up,omitempty"`
	UndoLookedUp Position `json:"undo_looked_up,omitempty"`
}

// unstick lets a compensation that failed for good be made afresh, under a new key.
func (e *Effect) unstick() {
	if e.Stuck != nil {
		e.Stuck = nil
		e.rekeyUndo()
	}
}

// rekeyUndo makes the next compensation a new call.
func (e *Effect) rekeyUndo() { e.UndoRun, e.UndoLookedUp = e.UndoRun+1, 0 }

func (e *Effect) awaitsUndo() bool { return e.Status.MayBeInEffect() && e.Stuck == nil }

// Step is the state of one step of a message. Once it is split, its Effect sums up its chunks.
type Step struct {
	Effect
	Split  *Split `json:"split,omitempty"`
	Chosen string `json:"chosen,omitempty"` // its backend, in a step that chooses one
}

// Split is a step that has been cut into chunks.
type Split struct {
	Parallel int     `json:"parallel"`
	Chunks   []Chunk `json:"chunks"`
}

// Chunk is one call of a split step. Chunks go forwards side by side, so each
// has its own Try; they are undone one at a time.
type Chunk struct {
	Effect
	Try   Try `json:"try,omitzero"`
	Calls int `json:"calls,omitempty"`
}

// Try is the state of a call that a message is trying to get through.
type Try struct {
	Ready    Position `json:"ready,omitempty"` // from this event on, a call may have been running
	ReadyAt  Time     `json:"ready_at,omitempty"`
	Due      Time     `json:"due,omitempty"`
	Attempts int      `json:"attempts,omitempty"`
	FirstAt  Time     `json:"first_at,omitempty"`  // when its first failed call began
	FailedAt Time     `json:"failed_at,omitempty"` // when its last failed call ended
	Evidence Position `json:"evidence,omitempty"`
	Cause    string   `json:"cause,omitempty"`
	Replied  bool     `json:"replied,omitempty"`
	Unknown  bool     `json:"unknown,omitempty"`
	Started  bool     `json:"started,omitempty"`
}

// copyTo makes clone a copy that shares nothing which events change. It reuses the room that clone has for steps.
func (p *Progress) copyTo(clone *Progress) *Progress {
	steps := append(clone.Steps[:0], p.Steps...)
	*clone = *p
	clone.Steps = steps
	for i, step := range clone.Steps {
		if step.Split != nil {
			clone.Steps[i].Split = &Split{step.Split.Parallel, slices.Clone(step.Split.Chunks)}
		}
	}
	return clone
}

// Step returns the state of the step at index, whether or not it has begun.
func (p *Progress) Step(index int) Step {
	if index < len(p.Steps) {
		return p.Steps[index]
	}
	return Step{Effect: Effect{Run: p.Run}}
}

func (p *Progress) chunk(t Target) *Chunk { return &p.Steps[t.Index].Split.Chunks[t.Chunk-1] }

// Effect returns what a target's step or chunk has done.
func (p *Progress) Effect(t Target) Effect {
	if t.Chunk > 0 {
		return p.chunk(t).Effect
	}
	return p.Step(t.Index).Effect
}

// TryOf returns the state of a target's call.
func (p *Progress) TryOf(t Target) *Try {
	if t.Chunk > 0 && !t.Undo {
		return &p.chunk(t).Try
	}
	return &p.Try
}

// nextStep is the first step still to run, or -1.
func (p *Progress) nextStep(plan *Plan) int {
	for i := range plan.Steps {
		if status := p.Step(i).Status; status != Done && status != Skipped {
			return i
		}
	}
	return -1
}

// nextUndo is the last step or chunk still to compensate.
func (p *Progress) nextUndo(plan *Plan) (Target, bool) {
	for i := min(len(plan.Steps), len(p.Steps)) - 1; i >= 0; i-- {
		if chunk, found := p.Steps[i].last((*Effect).awaitsUndo); found && plan.Steps[i].Undoable() {
			return Target{Index: i, Chunk: chunk, Undo: true}, true
		}
	}
	return Target{}, false
}

// lastStuck is the last step or chunk whose compensation failed for good.
func (p *Progress) lastStuck() (Target, bool) {
	for i := len(p.Steps) - 1; i >= 0; i-- {
		if chunk, found := p.Steps[i].last(func(e *Effect) bool { return e.Stuck != nil }); found {
			return Target{Index: i, Chunk: chunk, Undo: true}, true
		}
	}
	return Target{}, false
}

// unsettledBeside reports whether, apart from one call, nobody knows of some
// step or chunk whether it stands, or it stands with a reply that did not pass.
func (p *Progress) unsettledBeside(t Target) bool {
	for i := range p.Steps {
		for c, effect := range p.Steps[i].Effects() {
			itself := i == t.Index && (t.Chunk == 0 || c == t.Chunk-1)
			if !itself && effect.Status.MayBeInEffect() && (effect.Status != Done || effect.MaybeUndone) {
				return true
			}
		}
	}
	return false
}

// last finds the last of a step's chunks that passes a test. A step that is not split is its own chunk zero.
func (s *Step) last(passes func(*Effect) bool) (chunk int, found bool) {
	if s.Split == nil {
		return 0, passes(&s.Effect)
	}
	for i := len(s.Split.Chunks); i > 0; i-- {
		if passes(&s.Split.Chunks[i-1].Effect) {
			return i, true
		}
	}
	return 0, false
}

// Effects lists the step's own effect, or else those of its chunks.
func (s *Step) Effects() []*Effect {
	if s.Split == nil {
		return []*Effect{&s.Effect}
	}
	effects := make([]*Effect, len(s.Split.Chunks))
	for i := range effects {
		effects[i] = &s.Split.Chunks[i].Effect
	}
	return effects
}

func (s Step) mayBeInEffect() bool { return s.Status.MayBeInEffect() }

// partlyDone reports whether some of a step's chunks are done, and others not.
func (s Step) partlyDone() bool {
	_, some := s.last(func(e *Effect) bool { return e.Status == Done })
	return some && s.Status != Done
}

// sumUp derives a split step's status from its chunks.
func (s *Step) sumUp() {
	if s.Split == nil {
		return
	}
	has := func(passes func(StepStatus) bool) bool {
		_, found := s.last(func(e *Effect) bool { return passes(e.Status) })
		return found
	}
	switch {
	case !has(func(status StepStatus) bool { return status != Done }):
		s.Status = Done
	case has(func(status StepStatus) bool { return status == Unknown }):
		s.Status = Unknown
	case has(StepStatus.MayBeInEffect):
		s.Status = Partial
	default:
		s.Status = NotRun
	}
}

// open lists the chunks, counted from 1, that may be called: the first few that are not done.
// A crash can therefore have interrupted only these.
func (s *Split) open() []int {
	var open []int
	for i := 0; i < len(s.Chunks) && len(open) < s.Parallel; i++ {
		if s.Chunks[i].Status != Done {
			open = append(open, i+1)
		}
	}
	return open
}
