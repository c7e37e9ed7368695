package domain

import "fmt"

// giveUp stops a message from going forwards, for a failure or, with nil,
// because it was cancelled. What can be undone is undone first.
func (d *draft) giveUp(failure *Failure) {
	plan, doubts := d.plan(), d.doubts()
	_, undoable := d.message.Progress.nextUndo(plan)
	doubtUndoable := len(doubts) > 0 && plan.Steps[doubts[0].Index].Undoable()
	switch {
	case len(doubts) > 0 && !doubtUndoable && undoable:
		// Undoing the earlier steps could void the tax under a live invoice.
		cause := "the message was cancelled before the outcome was known"
		if failure != nil {
			cause = failure.Cause
		}
		d.doubt(doubts[0].target(false), fmt.Sprintf("step %s may have taken effect, and has no compensation: %s", doubts[0].Step, cause))
	case undoable || doubtUndoable:
		d.emit(&CompensationStarted{Failure: failure, Doubt: doubts})
	default:
		d.finish(failure)
	}
}

// doubts lists the calls of the step in progress that may have taken effect without saying so.
func (d *draft) doubts() (refs []StepRef) {
	m, plan := d.message, d.plan()
	next := m.Progress.nextStep(plan)
	if next < 0 || m.Progress.Undoing {
		return nil
	}
	chunks := []int{0}
	if split := m.Progress.Step(next).Split; split != nil {
		chunks = (&Split{Parallel: MaxChunks, Chunks: split.Chunks}).open()
	}
	for _, chunk := range chunks {
		if target := (Target{Index: next, Chunk: chunk}); d.state.mayHaveRun(m, target) {
			refs = append(refs, plan.ref(target))
		}
	}
	return refs
}

// finishUndo follows the last compensation.
func (d *draft) finishUndo() {
	p := d.message.Progress
	switch stuck, found := p.lastStuck(); {
	case found:
		step := &d.plan().Steps[stuck.Index]
		d.fail(Failure{
			Kind: KindCleanup, StepRef: d.plan().ref(stuck), Backend: d.message.BackendOf(d.plan(), stuck), Runbook: step.Runbook,
			Cause: fmt.Sprintf("step %s could not be undone: %s", step.Name, p.Effect(stuck).Stuck.Cause),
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
func (d *draft) doubt(target Target, cause string) {
	step := &d.plan().Steps[target.Index]
	d.fail(Failure{
		Kind: KindInDoubt, StepRef: d.plan().ref(target), Backend: d.message.BackendOf(d.plan(), Target{Index: target.Index}), Runbook: step.Runbook,
		Cause: cause, Fix: inDoubtFix,
	})
}

func (d *draft) fail(failure Failure) {
	m, plan := d.message, d.plan()
	failed := &MessageFailed{Failure: failure, Hold: plan.OnFailure == FailureHold && (m.Place == Queued || m.Place == Parked)}
	failed.Doubt = d.doubts()
	for i := range plan.Steps {
		if m.Progress.Step(i).Status.MayBeInEffect() || (len(failed.Doubt) > 0 && failed.Doubt[0].Index == i) {
			failed.InEffect = append(failed.InEffect, plan.Steps[i].Name)
		}
	}
	d.emit(failed)
}
