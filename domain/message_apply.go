package domain

import (
	"fmt"
	"time"
)

// NewMessage starts a record from the event that brought a message in.
func NewMessage(e *Event) (*Message, error) {
	m := &Message{Number: e.Message, ID: e.ID, State: Pending, AcceptedAt: e.Time}
	switch data := e.Data.(type) {
	case *MessageAccepted:
		m.Arrival = data.Arrival
	case *MessageConflict:
		m.Arrival = data.Arrival
		m.open(e, conflictFailure).With = data.With
	default:
		return nil, fmt.Errorf("event %d (%s) is about message %d, which is not open", e.Position, e.Data.Type(), e.Message)
	}
	return m, nil
}

// Replay folds a message's whole history. If before is not nil, it is called
// ahead of each event with the record as it then stood.
func Replay(history []Event, before func(*Message, *Event)) (*Message, error) {
	m, err := NewMessage(&history[0])
	if err != nil {
		return nil, err
	}
	m.progress()
	for i := range history {
		if before != nil {
			before(m, &history[i])
		}
		m.Apply(&history[i])
	}
	return m, nil
}

// Apply folds one of a message's own events into its record. Where the
// message stands in its group is [State.Apply]'s business.
func (m *Message) Apply(e *Event) {
	switch data := e.Data.(type) {
	case *StepStarted:
		m.progress().Try.Started = true
	case *StepSkipped:
		m.step(data.Index).Status = Skipped
		m.moveOn(e)
	case *StepSucceeded:
		step := m.step(data.Index)
		step.Status, step.Reply = Done, replyOf(e, data.ContentType)
		m.Progress.Calls++
		m.moveOn(e)
	case *StepFailed:
		m.stepFailed(e, data)
	case *StepResolved:
		m.stepResolved(e, data)
	case *CompensationStarted:
		m.turnRound(e, data)
	case *CompensationSucceeded:
		m.step(data.Index).Status = Undone
		m.Progress.Calls++
		m.moveOn(e)
	case *CompensationFailed:
		m.compensationFailed(e, data)
	case *CompensationResolved:
		step := m.step(data.Index)
		step.Status, step.Stuck = Undone, nil
		m.reopen(e)
	case *MessageLate:
		if !data.Deliver {
			m.open(e, lateFailure)
		}
	case *MessageFailed:
		m.failed(e, data)
	case *MessageRetried:
		m.retried(e, data)
	case *MessageCancelling:
		m.State, m.progress().Cancel = Pending, true
	case *MessageCompleted:
		m.State = Completed
	case *MessageDiscarded:
		m.end(Discarded)
	case *MessageResolved:
		m.end(Resolved)
	case *MessageCancelled:
		m.end(Cancelled)
	case *MessageReturned:
		m.progress().Failure = m.because(e, data.Failure)
		m.end(Returned)
	}
}

func (m *Message) progress() *Progress {
	if m.Progress == nil {
		m.Progress = new(Progress)
	}
	return m.Progress
}

func (m *Message) step(index int) *Step {
	p := m.progress()
	for len(p.Steps) <= index {
		p.Steps = append(p.Steps, Step{Run: p.Run})
	}
	return &p.Steps[index]
}

// replyOf points at an event's reply. An event names a content type exactly when it has one.
func replyOf(e *Event, contentType string) Content {
	if contentType == "" {
		return Content{}
	}
	return Content{e.Position, contentType}
}

// moveOn forgets the finished call and readies the next.
func (m *Message) moveOn(e *Event) { m.progress().Try = Try{Ready: e.Position, ReadyAt: e.Time} }

func (m *Message) end(state MessageState) { m.State, m.progress().Entry = state, nil }

func (m *Message) setback(e *Event, s *Setback) {
	p := m.progress()
	p.Calls++
	first := Sooner(p.Try.FirstAt, s.Started)
	p.Try = Try{
		Ready: e.Position, ReadyAt: e.Time, Due: s.Due, Attempts: s.Attempt,
		FirstAt: first, FailedAt: s.Started.Add(time.Duration(s.Micros) * time.Microsecond),
		Evidence: e.Position, Cause: s.Cause, Replied: p.Try.Replied || s.Status != 0, Unknown: s.Unknown,
	}
}

func (m *Message) stepFailed(e *Event, data *StepFailed) {
	m.setback(e, &data.Setback)
	step := m.step(data.Index)
	if data.Unaccepted {
		step.Status, step.Reply = Unaccepted, replyOf(e, data.ContentType)
	}
	if data.Unknown {
		step.Status = Unknown
	}
}

func (m *Message) compensationFailed(e *Event, data *CompensationFailed) {
	m.setback(e, &data.Setback)
	if data.Final {
		failure := Failure{StepRef: data.StepRef, Backend: data.Backend, Cause: data.Cause, Unknown: data.Unknown}
		m.step(data.Index).Stuck = m.entry(e, failure)
		m.moveOn(e)
	}
}

func (m *Message) turnRound(e *Event, data *CompensationStarted) {
	p := m.progress()
	p.Undoing = true
	if data.Failure != nil {
		p.Failure = m.because(e, *data.Failure)
	}
	if data.Doubt != nil {
		m.step(data.Doubt.Index).Status = Unknown
	}
	m.moveOn(e)
}

func (m *Message) entry(e *Event, failure Failure) *Entry {
	return &Entry{Failure: failure, Opened: e.Position, OpenedAt: e.Time, Evidence: m.progress().Try.Evidence}
}

// because is entry for the failure that turned the message round, whose
// evidence is older than the compensations since.
func (m *Message) because(e *Event, failure Failure) *Entry {
	entry := m.entry(e, failure)
	if earlier := m.Progress.Failure; earlier != nil {
		entry.Evidence = earlier.Evidence
	}
	return entry
}

func (m *Message) open(e *Event, failure Failure) *Entry {
	entry := m.because(e, failure)
	m.State, m.Progress.Entry = Failed, entry
	return entry
}

func (m *Message) failed(e *Event, data *MessageFailed) {
	entry := m.open(e, data.Failure)
	entry.InEffect = data.InEffect
	if data.Step == "" {
		return
	}
	switch step := m.step(data.Index); {
	case step.Stuck != nil:
		entry.Evidence = step.Stuck.Evidence
	case data.Unknown && step.Status != Undone:
		step.Status = Unknown
	}
	if data.Kind == KindInDoubt && m.Progress.Failure == nil {
		m.Progress.Failure = entry
	}
}

// reopen takes the message out of the inbox.
func (m *Message) reopen(e *Event) {
	m.State, m.RetriedAt, m.progress().Entry = Pending, e.Time, nil
	m.Progress.Try = Try{}
}

func (m *Message) retried(e *Event, data *MessageRetried) {
	m.reopen(e)
	if data.Undo {
		m.undoAgain(data.Version)
		return
	}
	m.rerun(data.Rerun)
	if data.Edited {
		m.Progress.Document = &Content{e.Position, data.ContentType}
	}
}

// undoAgain frees the stuck compensations. One that may have taken effect
// keeps its key, unless its request may have changed.
func (m *Message) undoAgain(version Position) {
	for i := range m.Progress.Steps {
		step := &m.Progress.Steps[i]
		if step.Stuck != nil && (!step.Stuck.Unknown || version != m.Version) {
			step.UndoRun++
		}
		step.Stuck = nil
	}
	m.Version = version
}

// rerun readies every step that is not in effect, under a new key.
func (m *Message) rerun(how Rerun) {
	p := m.Progress
	p.Run++
	p.Undoing, p.Failure = false, nil
	m.Version = how.Version
	for i, step := range p.Steps {
		switch {
		case step.Status == Done:
		case step.Status == Unknown && how.SameKey:
			p.Steps[i].Stuck = nil
		default:
			p.Steps[i] = Step{Run: p.Run}
		}
	}
}

func (m *Message) stepResolved(e *Event, data *StepResolved) {
	m.reopen(e)
	step := m.step(data.Index)
	step.Stuck = nil
	if data.Happened {
		step.Status, step.Reply = Done, replyOf(e, data.ContentType)
	}
	if !data.Undo {
		m.rerun(data.Rerun)
	}
	if !data.Happened {
		step.Status = NotRun
	}
}
