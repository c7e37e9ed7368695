package core_test

import (
	"testing"
	"time"

	"millrace/handlers/engine/core"
)

func TestStatisticsTellWaitFromWorkAndForgetThePast(t *testing.T) {
	r := newRig(t, workers(1), core.BackendSettings{}, orders)
	r.send("orders", 3)
	if pool := r.Pools(r.now)[0]; pool.Workers != 1 || pool.Busy != 1 || pool.Queued != 2 {
		t.Errorf("%d workers, %d busy, %d queued; want 1, 1, 2", pool.Workers, pool.Busy, pool.Queued)
	}
	for range 3 {
		r.pass(400 * time.Millisecond)
		r.answer(200)
	}
	step := r.Pools(r.now)[0].Steps[0]
	if wait, work := step.Wait.Recent.Sum, step.Work.Recent.Mean(); wait != 1200*time.Millisecond || work != 400*time.Millisecond {
		t.Errorf("waited %s in all and worked %s each, want 1.2s and 400ms", wait, work)
	}
	if longest := step.Wait.Recent.Quantile(0.99); longest < 800*time.Millisecond || longest > 960*time.Millisecond {
		t.Errorf("the 99th percentile of the wait is %s, want up to a fifth over 800ms", longest)
	}
	r.pass(10 * time.Second)
	if work := r.Pools(r.now)[0].Steps[0].Work; work.Recent.Count != 0 || work.Total.Count != 3 {
		t.Errorf("ten seconds on, %d calls are recent and %d in the total, want 0 and 3", work.Recent.Count, work.Total.Count)
	}
}

func TestDiagnosisNamesWhatAWaitIsFor(t *testing.T) {
	for _, c := range []struct {
		maxCalls, reports, orders int
		waited                    time.Duration
		want                      string
	}{
		{orders: 2, waited: time.Minute},
		{orders: 3, waited: 50 * time.Millisecond},
		{orders: 3, waited: 300 * time.Millisecond, want: "orders waits 300 ms for one of the 2 workers of pool default: add workers, if the backend can take more calls at once"},
		{reports: 2, orders: 1, waited: 3 * time.Second, want: "orders waits 3 s behind reports in pool default: give reports its own pool"},
		{maxCalls: 1, orders: 2, waited: time.Second, want: "orders waits 1 s, but not for a worker: backend erp is at its max_calls of 1"},
	} {
		r := newRig(t, workers(2), core.BackendSettings{MaxCalls: c.maxCalls}, orders, route{"reports", "default", "erp"})
		r.send("reports", c.reports)
		r.send("orders", c.orders)
		r.pass(c.waited)
		if got := r.Pools(r.now)[0].Diagnosis; got != c.want {
			t.Errorf("the diagnosis is %q, want %q", got, c.want)
		}
	}
}
