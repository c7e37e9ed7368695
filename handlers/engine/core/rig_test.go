package core_test

import (
	"testing"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

// rig is a core on a clock of its own. Each flow has one step, and its messages have no group.
type rig struct {
	*core.Core
	t      *testing.T
	state  *domain.State
	now    domain.Time
	wakeAt domain.Time
	out    []*core.Job

	upcoming []domain.Number
}

// route is where a flow's step goes.
type route struct{ flow, pool, backend string }

// hairTrigger is a breaker that trips at any failure.
type hairTrigger struct{}

func (hairTrigger) Record(served bool) bool { return !served }

func newRig(t *testing.T, workers map[string]int, limits core.BackendSettings, routes ...route) *rig {
	r := &rig{t: t, state: domain.NewState(), now: 1_800_000_000_000_000}
	r.Core = core.New(r.state, 1, func(string, int) domain.Breaker { return hairTrigger{} })
	applied := &domain.ConfigApplied{Flows: map[string]*domain.Plan{}}
	settings := core.Settings{Workers: workers, Backends: map[string]core.BackendSettings{}}
	limits.Policy = domain.BackendPolicy{Attempts: 3, Wait: time.Second, MaxWait: time.Second}
	for _, route := range routes {
		applied.Flows[route.flow] = &domain.Plan{Steps: []domain.PlanStep{{Name: "call", Backend: route.backend, Pool: route.pool}}}
		applied.Backends, settings.Backends[route.backend] = append(applied.Backends, route.backend), limits
	}
	r.commit(domain.Event{Data: applied})
	r.Configure(settings)
	r.Control(domain.TakeShards{Epoch: 1, Quota: domain.Shards}, domain.Actor{}, func(error) {})
	r.settle()
	return r
}

func (r *rig) commit(events ...domain.Event) {
	for _, e := range events {
		e.Position, e.Time = r.state.Position+1, r.now
		g, err := r.state.Apply(&e)
		if err != nil {
			r.t.Fatal(err)
		}
		r.Applied(&e, g)
	}
}

// settle commits decisions until the core wants no more, and keeps the jobs that it hands out.
func (r *rig) settle() {
	for {
		next := r.Advance(r.now)
		r.out, r.wakeAt = append(r.out, next.Jobs...), next.WakeAt
		if r.upcoming = append(r.upcoming, next.Upcoming...); !next.Decide {
			return
		}
		r.commit(r.Decide(r.now)...)
		r.Committed()
	}
}

func (r *rig) send(flow string, count int) {
	for range count {
		r.commit(domain.Event{Message: domain.Number(r.state.Position + 1), Flow: flow, Data: &domain.MessageAccepted{Arrival: domain.Arrival{Version: 1}}})
	}
	r.settle()
}

func (r *rig) pass(d time.Duration) {
	r.now = r.now.Add(d)
	r.settle()
}

// answer ends every call that is out with one status.
func (r *rig) answer(status int) {
	for _, job := range r.out {
		result := &domain.Result{Class: domain.DefaultClass(status, false), Sent: true, Status: status, Started: r.now}
		r.Finished(job, []*domain.Result{result}, core.Destination{}, r.now)
	}
	r.out = nil
	r.settle()
}

func (r *rig) expectCalls(flow string, want int) {
	r.t.Helper()
	got := 0
	for _, job := range r.out {
		if job.Lead().Message.Key().Flow == flow {
			got++
		}
	}
	if got != want {
		r.t.Fatalf("flow %s has %d calls out, want %d", flow, got, want)
	}
}
