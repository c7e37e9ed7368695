package domain

import "fmt"

// giveUp stops a message from going forwards, for a failure or, with nil,
// because it was cancelled. What can be undone is undone first.
func (d *draft) giveUp(failure *Failure) {
	m, plan := d.message, d.plan()
	next := m.Progress.nextStep(plan)
	unknown := next >= 0 && d.state.mayHaveRun(m, Target{Index: next})
	undoable := m.Progress.nextUndo(plan) >= 0
	started := &CompensationStarted{}
	if failure != nil {
		copied := *failure
		failure, started.Failure = &copied, &copied
	}
	if unknown {
		ref := plan.ref(next)
		started.Doubt = &ref
		if failure != nil {
			failure.StepRef, failure.Unknown = ref, true
		}
	}
	switch {
	case unknown && !plan.Steps[next].Undoable() && undoable:
		// Undoing the earlier steps could void the tax under a live invoice.
		cause := "the message was cancelled"
		if failure != nil {
			cause = failure.Cause
		}
		d.doubt(next, cause+"; the call may have taken effect, and the step has no compensation")
	case undoable || (unknown && plan.Steps[next].Undoable()):
		d.emit(started)
	default:
		d.finish(failure)
	}
}

// finishUndo follows the last compensation.
func (d *draft) finishUndo() {
	p := d.message.Progress
	switch index := p.lastStuck(); {
	case index >= 0:
		step := &d.plan().Steps[index]
		d.fail(Failure{
			Kind: KindCleanup, StepRef: d.plan().ref(index), Backend: step.UndoBackend, Runbook: step.Runbook,
			Cause: fmt.Sprintf("step %s could not be undone: %s", step.Name, p.Steps[index].Stuck.Cause),
			Fix:   "Retry to run the compensation again, or undo the step by hand and resolve.",
		})
	case p.Cancel:
		d.finish(nil)
	default:
		d.finish(&p.Failure.Failure)
	}
}

// finish ends the work on a message that has nothing left to undo.
func (d *draft) finish(failure *Failure) {
	returns := d.plan().OnFailure == FailureReturn
	switch {
	case failure == nil:
		d.emit(&MessageCancelled{FreesIdentity: returns}).ID = d.message.ID
	case returns:
		d.emit(&MessageReturned{*failure}).ID = d.message.ID
	default:
		d.fail(*failure)
	}
}

// doubt asks a person whether a step happened. Earlier steps stand meanwhile.
func (d *draft) doubt(index int, cause string) {
	step := &d.plan().Steps[index]
	d.fail(Failure{
		Kind: KindInDoubt, StepRef: d.plan().ref(index), Backend: step.Backend, Runbook: step.Runbook,
		Cause: cause, Fix: inDoubtFix, Unknown: true,
	})
}

func (d *draft) fail(failure Failure) {
	m, plan := d.message, d.plan()
	failed := &MessageFailed{Failure: failure, Hold: plan.OnFailure == FailureHold && (m.Place == Queued || m.Place == Parked)}
	for i := range plan.Steps {
		if m.Progress.Step(i).Status.MayBeInEffect() {
			failed.InEffect = append(failed.InEffect, plan.Steps[i].Name)
		}
	}
	d.emit(failed)
}
