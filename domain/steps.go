package domain

import (
	"fmt"
)

// draft is one message's decision in the making. Each event is applied to a
// copy as it is emitted, so later rules see its consequences.
type draft struct {
	state   *State
	message *Message
	now     Time
	events  []Event
}

func (s *State) draft(m *Message, now Time) *draft {
	d := &draft{state: s, message: m.Clone(), now: now}
	d.message.progress()
	return d
}

// scratch is room for a copy of a message that nothing will point at afterwards.
type scratch struct {
	message  Message
	progress Progress
}

func (s *scratch) copy(m *Message) *Message {
	s.message = *m
	s.message.Progress = m.Progress.copyTo(&s.progress)
	return &s.message
}

func (d *draft) plan() *Plan { return d.state.PlanOf(d.message) }

// emit returns the event, for the caller to fill in at once.
func (d *draft) emit(data Data) *Event {
	d.events = append(d.events, d.message.group.event(d.message.Number, data))
	e := &d.events[len(d.events)-1]
	e.Position, e.Time = d.state.Position+1, d.now // the log has the last word on both
	d.message.Apply(e)
	return e
}

// DecideStart announces a call; see [Call.Announced].
func DecideStart(call *Call) Event {
	m := call.Message
	e := m.group.event(m.Number, &StepStarted{StepRef: call.Plan.ref(call.Target), Undo: call.Undo, Probe: call.Probe, Lookups: call.LookedUp != nil})
	e.Body = call.LookedUp
	return e
}

// Outcome is a call that has come back, and been judged.
type Outcome struct {
	Call    *Call
	Result  *Result
	Verdict Verdict
}

// DecideOutcomes appends how calls of a group's active message ended and,
// unless it is still calling with other chunks, what follows from that.
func (s *State) DecideOutcomes(events []Event, g *Group, outcomes []Outcome, calling bool, now Time) []Event {
	d := draft{state: s, message: s.scratch.copy(g.active), now: now, events: events}
	for _, outcome := range outcomes {
		d.record(outcome.Call, outcome.Result, outcome.Verdict)
	}
	if !calling {
		d.advance()
	}
	return d.events
}

func (d *draft) record(call *Call, result *Result, verdict Verdict) {
	exchange := Exchange{
		StepRef: call.Plan.ref(call.Target), Status: result.Status, ContentType: result.ContentType,
		Started: result.Started, Micros: result.Took.Microseconds(), Batch: result.Batch, Delay: d.state.delayOf(call, result.Started),
	}
	setback := Setback{
		Exchange: exchange, Backend: call.Backend(), Class: verdict.Class, Cause: result.Cause, Fix: result.Fix,
		Attempt: verdict.Attempt, Due: verdict.Due, Final: verdict.Final, Unknown: call.Unknown || result.Unknown(),
	}
	switch {
	case result.Skipped:
		d.emit(&StepSkipped{exchange.StepRef})
	case result.Chosen != "":
		d.emit(&StepRouted{StepRef: exchange.StepRef, Backend: result.Chosen})
	case result.Split != nil:
		d.emit(&StepSplit{StepRef: exchange.StepRef, Chunks: *result.Split, Parallel: call.Step().Parallel})
	case verdict.Class == ClassOK && call.Undo:
		d.emit(&CompensationSucceeded{exchange}).Body = result.Body
	case verdict.Class == ClassOK:
		d.emit(&StepSucceeded{exchange}).Body = result.Body
	case call.Undo:
		d.compensationFailed(call, result, setback)
	default:
		d.stepFailed(call, result, setback)
	}
}

// DecideProgress moves a pending message on where that takes no call: it has
// expired or been cancelled, or a crash has left it in doubt. It must not be
// asked while the message's call is running.
func (s *State) DecideProgress(m *Message, now Time) []Event {
	d := s.draft(m, now)
	d.advance()
	return d.events
}

func (d *draft) stepFailed(call *Call, result *Result, setback Setback) {
	failed := &StepFailed{Setback: setback, Unaccepted: result.Unaccepted}
	doubt := call.Once() && result.Unknown()
	switch {
	case doubt:
		failed.Final, failed.Due = true, 0
	case !setback.Final:
	case result.Expression:
		failed.Kind = KindExpression
	case setback.Class == ClassFail:
		failed.Kind = KindRejected
	default:
		failed.Kind = KindExhausted
		failed.Cause = fmt.Sprintf("%s (attempt %d, the last)", result.Cause, setback.Attempt)
		if setback.Class != ClassRetry { // the usual fix is for an outage, and there was none
			failed.Fix = "The backend served other messages meanwhile, so find out what it cannot handle in this one. Then retry, edit or discard it."
		}
	}
	d.emit(failed).Body = result.Body
	if doubt {
		d.doubt(call.Target, fmt.Sprintf("step %s may have taken effect, and must not be repeated: %s", call.Step().Name, result.Cause))
	}
}

func (d *draft) compensationFailed(call *Call, result *Result, setback Setback) {
	d.emit(&CompensationFailed{setback}).Body = result.Body
	if setback.Final && call.UndoesDoubt() && result.Status == statusNotFound {
		d.doubt(call.Target, fmt.Sprintf("step %s may yet take effect: its outcome is unknown, and its compensation finds nothing to undo (404)", call.Step().Name))
	}
}

// advance emits whatever follows without a call.
func (d *draft) advance() {
	for m := d.message; m.State == Pending; {
		plan, p := d.plan(), m.Progress
		next := p.nextStep(plan)
		switch deadline := d.state.Deadline(m); {
		case p.Undoing:
			if _, more := p.nextUndo(plan); more {
				return
			}
			d.finishUndo()
		case next >= 0 && p.Try.Started && plan.Steps[next].Once:
			d.doubt(Target{Index: next}, fmt.Sprintf("step %s may have taken effect, and must not be repeated: the hub stopped during its call", plan.Steps[next].Name))
		case p.Cancel:
			d.giveUp(nil)
		case p.Failure != nil:
			d.giveUp(&p.Failure.Failure)
		case next < 0:
			d.emit(&MessageCompleted{})
		case deadline != 0 && deadline <= d.now:
			d.giveUp(d.expiry(next))
		default:
			return
		}
	}
}

func (d *draft) expiry(next int) *Failure {
	m, name := d.message, d.message.BackendOf(d.plan(), Target{Index: next})
	failure := &Failure{
		Kind:  KindExpired,
		Cause: fmt.Sprintf("the deadline of %s passed", d.state.Current(m.group.Key.Flow).Deadline),
		Fix:   "Retry it once the cause of the delay is gone, or discard it.",
	}
	if !m.Active {
		failure.Cause += " before its turn came"
		return failure
	}
	failure.StepRef, failure.Backend = d.plan().ref(Target{Index: next}), name
	if backend := d.state.Control.Backend(name); name != "" && backend.State != BackendActive {
		failure.Cause += fmt.Sprintf(" while backend %s was %s", name, backend.standing(name))
	} else if cause := m.Progress.Try.Cause; cause != "" {
		failure.Cause += ": " + cause
	}
	return failure
}
