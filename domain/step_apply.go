package domain

import (
	"slices"
	"time"
)

func (m *Message) step(index int) *Step {
	p := m.progress()
	for len(p.Steps) <= index {
		p.Steps = append(p.Steps, p.Step(index))
	}
	return &p.Steps[index]
}

// change alters the effect of a step or a chunk.
func (m *Message) change(ref StepRef, alter func(*Effect)) {
	step := m.step(ref.Index)
	if ref.Chunk == 0 {
		alter(&step.Effect)
		return
	}
	alter(&step.Split.Chunks[ref.Chunk-1].Effect)
	step.sumUp()
}

func (m *Message) markUnknown(refs []StepRef) {
	for _, ref := range refs {
		m.change(ref, func(effect *Effect) { effect.Status = Unknown })
	}
}

// replyOf points at an event's reply. An event names a content type exactly when it has one.
func replyOf(e *Event, contentType string) Content {
	if contentType == "" {
		return Content{}
	}
	return Content{e.Position, contentType}
}

// moveOn forgets the finished call and readies the next ones.
func (m *Message) moveOn(e *Event) {
	p, ready := m.progress(), Try{Ready: e.Position, ReadyAt: e.Time}
	p.Try = ready
	for _, step := range p.Steps {
		if step.Status == Done || step.Status == Skipped {
			continue
		}
		if step.Split != nil && !p.Undoing && p.Failure == nil && !p.Cancel {
			for _, chunk := range step.Split.open() {
				if try := &step.Split.Chunks[chunk-1].Try; try.Ready == 0 {
					*try = ready
				}
			}
		}
		return
	}
}

func (m *Message) split(e *Event, data *StepSplit) {
	step := m.step(data.Index)
	step.Split = &Split{Parallel: data.Parallel, Chunks: make([]Chunk, data.Chunks)}
	for i := range step.Split.Chunks {
		step.Split.Chunks[i].Run = m.Progress.Run
	}
	step.sumUp()
	m.moveOn(e)
}

func (m *Message) countCall(t Target) {
	if p := m.progress(); t.Chunk > 0 && !t.Undo {
		p.chunk(t).Calls++
	} else {
		p.Calls++
	}
}

func (m *Message) stepStarted(e *Event, data *StepStarted) {
	m.progress().TryOf(data.target(data.Undo)).Started = true
	if !data.Lookups {
		return
	}
	m.change(data.StepRef, func(effect *Effect) {
		if data.Undo {
			effect.UndoLookedUp = e.Position
		} else {
			effect.LookedUp = e.Position
		}
	})
}

func (m *Message) stepSucceeded(e *Event, data *StepSucceeded) {
	m.change(data.StepRef, func(effect *Effect) { effect.Status, effect.Reply = Done, replyOf(e, data.ContentType) })
	m.countCall(data.target(false))
	*m.Progress.TryOf(data.target(false)) = Try{}
	m.moveOn(e)
}

func (m *Message) setback(e *Event, s *Setback, t Target) {
	m.countCall(t)
	try := m.Progress.TryOf(t)
	*try = Try{
		Ready: e.Position, ReadyAt: e.Time, Due: s.Due, Attempts: s.Attempt,
		FirstAt: Sooner(try.FirstAt, s.Started), FailedAt: s.Started.Add(time.Duration(s.Micros) * time.Microsecond),
		Evidence: e.Position, Cause: s.Cause, Replied: try.Replied || s.Status != 0, Unknown: s.Unknown,
	}
}

func (m *Message) stepFailed(e *Event, data *StepFailed) {
	m.setback(e, &data.Setback, data.target(false))
	m.change(data.StepRef, func(effect *Effect) {
		if data.Unaccepted {
			effect.Status, effect.Reply = Unaccepted, replyOf(e, data.ContentType)
		}
		if data.Unknown {
			effect.Status = Unknown
		}
	})
	if p := m.Progress; data.Kind != "" && p.Failure == nil {
		failure := Failure{Kind: data.Kind, StepRef: data.StepRef, Backend: data.Backend, Cause: data.Cause, Fix: data.Fix}
		p.Failure = &Entry{Failure: failure, Opened: e.Position, OpenedAt: e.Time, Evidence: e.Position}
	}
}

func (m *Message) compensationFailed(e *Event, data *CompensationFailed) {
	m.setback(e, &data.Setback, data.target(true))
	if data.Final {
		stuck := &Entry{Failure: Failure{Cause: data.Cause}, Opened: e.Position, OpenedAt: e.Time, Evidence: e.Position, Unknown: data.Unknown}
		m.change(data.StepRef, func(effect *Effect) {
			effect.Stuck, effect.MaybeUndone = stuck, effect.MaybeUndone || data.Unknown
		})
		m.moveOn(e)
	}
}

func (m *Message) turnRound(e *Event, data *CompensationStarted) {
	p := m.progress()
	p.Undoing = true
	if data.Failure != nil {
		p.Failure = m.entry(e, *data.Failure)
	}
	m.markUnknown(data.Doubt)
	m.moveOn(e)
}

// undoAgain frees the stuck compensations. One that may have taken effect
// keeps its key, unless its request may have changed.
func (m *Message) undoAgain(version Position) {
	for i := range m.Progress.Steps {
		for _, effect := range m.Progress.Steps[i].Effects() {
			if (effect.Stuck != nil && !effect.Stuck.Unknown) || (effect.MaybeUndone && version != m.Version) {
				effect.rekeyUndo()
			}
			effect.Stuck = nil
		}
	}
	m.Version = version
}

// rerun readies everything that is not in effect, under a new key.
func (m *Message) rerun(how Rerun) {
	p := m.Progress
	p.Run++
	p.Undoing, p.Failure = false, nil
	m.Version = how.Version
	inDoubt := slices.IndexFunc(p.Steps, func(step Step) bool { return how.SameKey && step.Status == Unknown })
	for i := range p.Steps {
		step, kept := &p.Steps[i], false
		// A call that is to be repeated stays the next one, or a failure before it would overlook it.
		if i < inDoubt && (step.Status == Done || step.Status == Skipped) {
			continue
		}
		for _, effect := range step.Effects() {
			if effect.Status == Done || (effect.Status == Unknown && how.SameKey) {
				effect.unstick()
				kept = true
			} else {
				*effect = Effect{Run: p.Run}
			}
		}
		if !kept { // it is split and routed afresh, as the document or the step may have changed
			*step = Step{Effect: Effect{Run: p.Run}}
		}
		if step.Split != nil {
			for c := range step.Split.Chunks {
				step.Split.Chunks[c].Try = Try{}
			}
			step.sumUp()
		}
	}
}

func (m *Message) stepResolved(e *Event, data *StepResolved) {
	m.reopen(e)
	m.change(data.StepRef, func(effect *Effect) {
		effect.unstick()
		if data.Happened {
			effect.Status, effect.Reply, effect.MaybeUndone = Done, replyOf(e, data.ContentType), false
		}
	})
	*m.Progress.TryOf(data.target(false)) = Try{}
	if !data.Undo {
		m.rerun(data.Rerun)
	}
	if !data.Happened && (data.Chunk == 0 || m.Progress.Steps[data.Index].Split != nil) {
		m.change(data.StepRef, func(effect *Effect) { effect.Status = NotRun })
	}
}
