package core_test

import (
	"testing"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

func (r *rig) dormant() (count int) {
	for m := range r.state.Messages() {
		if m.Dormant() {
			count++
		}
	}
	return count
}

func TestABacklogWithoutGroupsLiesDormantAndStillGoesInTurn(t *testing.T) {
	const backlog, workers = 100, 4
	r := newRig(t, map[string]int{"default": workers}, core.BackendSettings{}, route{"orders", "default", "erp"})
	r.Lookahead = 10
	first, arrived := domain.Number(r.state.Position+1), r.now
	r.send("orders", backlog)
	r.pass(time.Minute)
	if got := r.dormant(); got < backlog-10-2*workers-1 {
		t.Fatalf("%d messages are dormant", got)
	}

	last, cancelled := r.state.Message(first+backlog-1), first+50
	if waiting := r.WaitingFor(last, r.now); waiting.Reason != domain.WaitPool || waiting.Since != arrived {
		t.Errorf("the last one says %+v", waiting)
	}
	r.ActOnMessage(r.state.Message(cancelled), domain.Cancel{}, domain.Actor{}, func(err error) {
		if err != nil {
			t.Error(err)
		}
	})
	r.settle()
	if pool := r.Pools(r.now)[0]; pool.Queued != backlog-workers-1 || pool.Steps[0].Oldest != time.Minute {
		t.Errorf("%d are queued, the oldest for %s", pool.Queued, pool.Steps[0].Oldest)
	}

	next := first
	for len(r.out) > 0 {
		for _, job := range r.out {
			if next == cancelled {
				next++
			}
			if got := job.Lead().Message.Number; got != next {
				t.Fatalf("message %d is called in the turn of %d", got, next)
			}
			next++
		}
		r.answer(200)
	}
	if counts := r.state.Counts("orders"); counts.Completed != backlog-1 || counts.Cancelled != 1 {
		t.Errorf("the flow ends with %+v", counts)
	}
}

func TestAReloadKeepsHowLongABacklogHasWaited(t *testing.T) {
	r := newRig(t, workers(1), core.BackendSettings{}, orders)
	first, arrived := domain.Number(r.state.Position+1), r.now
	r.Lookahead = 0
	r.send("orders", 20)
	r.pass(time.Hour)
	r.Configure(core.Settings{Workers: workers(1), Backends: map[string]core.BackendSettings{orders.backend: {}}})
	r.settle()
	if since := r.WaitingFor(r.state.Message(first+19), r.now).Since; since != arrived {
		t.Errorf("the last one has waited %s, want an hour", r.now.Sub(since))
	}
	for range 5 {
		r.answer(200)
	}
	if oldest := r.Pools(r.now)[0].Steps[0].Oldest; oldest != time.Hour {
		t.Errorf("the oldest has waited %s, want an hour", oldest)
	}
}
