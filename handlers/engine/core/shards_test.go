package core_test

import (
	"net/http"
	"testing"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

func TestANodeGivenUpForDeadDecidesNothingAboutWhatItsHeirHasFinished(t *testing.T) {
	r := newRig(t, workers(1), core.BackendSettings{}, orders)
	r.send("orders", 2)
	call := r.out[0].Lead().Call
	taken := &domain.ShardsTaken{Epoch: 2, Shards: r.state.Control.Holders[1].Shards, Crashed: true}
	r.commit(domain.Event{Data: taken})
	succeeded := domain.Outcome{Call: &call, Result: &domain.Result{Class: domain.ClassOK, Sent: true}, Verdict: domain.Verdict{Class: domain.ClassOK}}
	r.commit(r.state.DecideOutcomes(nil, r.state.Group(call.Message.Key()), []domain.Outcome{succeeded}, false, r.now)...)

	before := r.state.Position
	r.answer(http.StatusOK)
	if r.expectCalls("orders", 0); r.state.Position != before {
		t.Errorf("it decided %d events", r.state.Position-before)
	}
}
