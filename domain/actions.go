package domain

import "slices"

// Actor is who asked for an action, and why.
type Actor struct {
	Name   string
	Reason string
}

// suspension is the cause of one that is made by hand.
func (a Actor) suspension() string {
	if a.Reason == "" {
		return "suspended by " + a.Name
	}
	return "suspended by " + a.Name + ": " + a.Reason
}

// MessageAction is something that a person or a caller asks of one message.
type MessageAction interface {
	decide(d *draft, by Actor) error
}

// Retry runs a failed message again.
type Retry struct {
	// Entry, if set, is the inbox entry that the asker saw; a newer one refuses the action.
	Entry Position
	// Document, if set, replaces the message's own.
	Document    []byte
	ContentType string
}

// Discard gives a failed message up.
type Discard struct{ Entry Position }

// Resolve records what a person did or found out.
type Resolve struct {
	Entry    Position
	Happened *bool // for a step in doubt
	Reply    []byte
}

// Cancel undoes a pending or completed message.
type Cancel struct{}

// DecideAction answers an action on a message: with its events, or a [Refusal].
// While calling, the message's call is running and its outcome is still to come.
func (s *State) DecideAction(m *Message, action MessageAction, by Actor, calling bool, now Time) ([]Event, error) {
	d := s.draft(m, now)
	if err := action.decide(d, by); err != nil {
		return nil, err
	}
	d.events[0].Actor = by.Name
	if !calling {
		d.advance()
	}
	return d.events, nil
}

func (d *draft) openEntry(seen Position) (*Entry, error) {
	m := d.message
	switch entry := m.Entry(); {
	case entry == nil:
		return nil, refuse("message %d is %s, not in the inbox", m.Number, m.State)
	case seen != 0 && entry.Opened != seen:
		return nil, refuse("message %d was retried meanwhile, and has a new inbox entry", m.Number)
	default:
		return entry, nil
	}
}

func (a Retry) decide(d *draft, by Actor) error {
	entry, err := d.openEntry(a.Entry)
	if err != nil {
		return err
	}
	m, edited := d.message, a.Document != nil
	retried := &MessageRetried{Reasoned: Reasoned{by.Reason}, Route: RouteAhead, Edited: edited, ContentType: a.ContentType}
	_, stuck := m.Progress.lastStuck()
	switch doubt := entry.Kind == KindInDoubt; {
	case entry.Kind == KindUnreadable:
		return refuse("message %d is a record that could not be read: retry it by its number, with a corrected document", m.Number)
	case edited && (doubt || entry.Kind == KindCleanup):
		return refuse("message %d cannot be edited while step %s may be in effect: settle its %s entry first", m.Number, entry.Step, entry.Kind)
	case edited && slices.ContainsFunc(m.Progress.Steps, Step.partlyDone):
		return refuse("message %d cannot be edited, since chunks of it that cannot be undone are in effect: retry it as it is, or discard it and send the rest anew", m.Number)
	case stuck:
		retried.Undo = true
		retried.Version = d.rescueVersion(func(step Step) bool { return step.mayBeInEffect() || step.Status == Skipped })
	case doubt && m.Progress.Cancel:
		return refuse("message %d was cancelled, so its step will not run again: resolve it, saying whether step %s happened", m.Number, entry.Step)
	case doubt:
		retried.Rerun = d.repeat()
	default:
		retried.Rerun = d.rerun(edited)
	}
	if entry.Kind == KindLate || entry.Kind == KindConflict {
		if first := d.state.messages.get(entry.With); first != nil && (first.Place == Arrived || first.Place == Parked) {
			return refuse("message %d would overtake message %d, which has the same id and is still parked: wait for that one, or cancel it", m.Number, first.Number)
		}
		retried.Route = RouteQueue
		if m.group.inTurn(m.Sequence, d.state.Order(m.group.Key.Flow)) {
			retried.Route = RouteOrder
		}
	}
	d.emit(retried).Body = a.Document
	return nil
}

// rescueVersion is the current version if every step that counts is the same
// in it, and can still be undone; otherwise the message's own.
func (d *draft) rescueVersion(counts func(Step) bool) Position {
	m, own := d.message, d.plan()
	version := d.state.Control.Flows[m.group.Key.Flow].Version
	current := d.state.Current(m.group.Key.Flow)
	for i := range own.Steps {
		step := m.Progress.Step(i)
		recut := step.Split != nil && own.Reading != current.Reading
		if counts(step) && (recut || !own.sameStep(current, i) || (own.Steps[i].Undoable() && !current.Steps[i].Undoable())) {
			return m.Version
		}
	}
	return version
}

// rerun picks the steps for a retry. A step that may have taken effect keeps
// its key, unless its request may now be another.
func (d *draft) rerun(edited bool) Rerun {
	rerun := Rerun{Version: d.rescueVersion(func(step Step) bool { return step.Status == Done || step.partlyDone() })}
	own, next := d.plan(), d.state.plans[PlanKey{d.message.group.Key.Flow, rerun.Version}]
	edited = edited || own.Reading != next.Reading
	for i := 0; !edited && i < len(own.Steps) && own.sameStep(next, i); i++ {
		// An earlier step that runs again gives a new reply, which later requests may quote.
		if status := d.message.Progress.Step(i).Status; status != Done && status != Skipped {
			rerun.SameKey = status == Unknown
			break
		}
	}
	return rerun
}

// repeat makes the very same call again, under the message's own steps if the current ones would change it.
func (d *draft) repeat() Rerun {
	if rerun := d.rerun(false); rerun.SameKey {
		return rerun
	}
	return Rerun{Version: d.message.Version, SameKey: true}
}

func (a Discard) decide(d *draft, by Actor) error {
	if _, err := d.openEntry(a.Entry); err != nil {
		return err
	}
	d.emit(&MessageDiscarded{Reasoned{by.Reason}})
	return nil
}

func (a Resolve) decide(d *draft, by Actor) error {
	entry, err := d.openEntry(a.Entry)
	if err != nil {
		return err
	}
	m, reason := d.message, Reasoned{by.Reason}
	switch doubt := entry.Kind == KindInDoubt; {
	case doubt && a.Happened == nil:
		return Unclear(`say whether step ` + entry.Step + ` took effect: {"happened": true} or {"happened": false}`)
	case doubt:
		resolved := &StepResolved{Reasoned: reason, StepRef: entry.StepRef, Happened: *a.Happened, Rerun: Rerun{Version: m.Version}}
		// The caller of a return flow has rolled back, so what did not happen is not made to.
		resolved.Undo = m.Progress.Cancel || (!*a.Happened && d.plan().OnFailure == FailureReturn)
		switch unsettled := m.Progress.unsettledBeside(entry.target(false)); {
		case resolved.Undo:
		case unsettled && m.Progress.Undoing: // going forwards would build on, or lose track of, the others
			resolved.Undo = true
		case unsettled: // the other chunks in doubt must keep their keys
			resolved.Rerun = d.repeat()
		case *a.Happened:
			resolved.Rerun = Rerun{Version: d.rescueVersion(Step.mayBeInEffect), SameKey: true}
		default:
			resolved.Rerun = d.rerun(m.Progress.Effect(entry.target(false)).MaybeUndone)
		}
		if len(a.Reply) > 0 {
			resolved.ContentType = JSONContent
		}
		d.emit(resolved).Body = a.Reply
	case a.Happened != nil:
		return refuse("message %d is not in doubt (its entry is %s), so there is no step to say `happened` of", m.Number, entry.Kind)
	case entry.Kind == KindCleanup:
		d.emit(&CompensationResolved{Reasoned: reason, StepRef: entry.StepRef})
	default:
		d.emit(&MessageResolved{reason})
	}
	return nil
}

func (Cancel) decide(d *draft, by Actor) error {
	m := d.message
	cancelling := &MessageCancelling{Reasoned: Reasoned{by.Reason}}
	switch {
	case m.State == Failed:
		return refuse("message %d is in the inbox: discard, resolve or retry it", m.Number)
	case m.Erased:
		return refuse("message %d cannot be undone, because its content has been erased: undo its steps by hand", m.Number)
	case m.State == Completed:
		if missing := d.state.missingFor(m); missing != "" {
			return refuse("message %d cannot be undone, because %s is no longer configured", m.Number, missing)
		}
		cancelling.Completed = m.Clone()
	case m.State != Pending:
		return refuse("message %d is already %s", m.Number, m.State)
	case m.Progress.Cancel:
		return refuse("message %d is already being cancelled", m.Number)
	}
	d.emit(cancelling)
	return nil
}
