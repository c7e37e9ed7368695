package domain

import "fmt"

// NewMessage starts a record from the event that brought a message in.
func NewMessage(e *Event) (*Message, error) {
	m := &Message{Number: e.Message, ID: e.ID, State: Pending, AcceptedAt: e.Time}
	switch data := e.Data.(type) {
	case *MessageAccepted:
		m.Arrival = data.Arrival
	case *MessageConflict:
		m.Arrival = data.Arrival
		m.open(e, conflictFailure).With = data.With
	case *MessageUnreadable:
		m.Arrival = data.Arrival
		entry := m.open(e, data.Failure())
		entry.Origin, entry.Evidence = data.Origin, e.Position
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
		m.stepStarted(e, data)
	case *StepSkipped:
		m.step(data.Index).Status = Skipped
		m.moveOn(e)
	case *StepRouted:
		m.step(data.Index).Chosen = data.Backend
		m.moveOn(e)
	case *StepSplit:
		m.split(e, data)
	case *StepSucceeded:
		m.stepSucceeded(e, data)
	case *StepFailed:
		m.stepFailed(e, data)
	case *StepResolved:
		m.stepResolved(e, data)
	case *CompensationStarted:
		m.turnRound(e, data)
	case *CompensationSucceeded:
		m.change(data.StepRef, func(effect *Effect) { effect.Status = Undone })
		m.Progress.Calls++
		m.moveOn(e)
	case *CompensationFailed:
		m.compensationFailed(e, data)
	case *CompensationResolved:
		m.change(data.StepRef, func(effect *Effect) { effect.Status, effect.Stuck = Undone, nil })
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
	case *MessageErased:
		m.Erased = true
	case *MessageReturned:
		m.progress().Failure = m.entry(e, data.Failure)
		m.end(Returned)
	}
}

func (m *Message) progress() *Progress {
	if m.Progress == nil {
		m.Progress = new(Progress)
	}
	return m.Progress
}

func (m *Message) end(state MessageState) { m.State, m.progress().Entry = state, nil }

// entry makes an entry of a failure. Its evidence is that of the failure which
// turned the message round, if one did, and not of the compensations since.
func (m *Message) entry(e *Event, failure Failure) *Entry {
	p := m.progress()
	entry := &Entry{Failure: failure, Opened: e.Position, OpenedAt: e.Time, Evidence: p.Try.Evidence}
	if p.Failure != nil {
		entry.Evidence = p.Failure.Evidence
	}
	return entry
}

func (m *Message) open(e *Event, failure Failure) *Entry {
	entry := m.entry(e, failure)
	m.State, m.Progress.Entry = Failed, entry
	return entry
}

func (m *Message) failed(e *Event, data *MessageFailed) {
	entry := m.open(e, data.Failure)
	entry.InEffect = data.InEffect
	m.markUnknown(data.Doubt)
	if stuck := m.Progress.Effect(data.target(true)).Stuck; stuck != nil {
		entry.Evidence = stuck.Evidence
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
