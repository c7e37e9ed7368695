package engine

import (
	"cmp"
	"context"
	"time"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/engine/core"
	"millrace/handlers/lookups"
	"millrace/handlers/steps"
	"millrace/internal/config"
)

// task is a job in a worker's hands.
type task struct {
	*Engine
	job     *core.Job
	flow    *config.Flow
	loaded  steps.Bodies
	results []*domain.Result // by item; nil until known
	whole   *domain.Result   // of a batch's call, if that failed as a whole
	to      core.Destination
	away    *lookups.AwayError // a lookup that the job needs and cannot have
}

// work does a job, and then any that its return frees for the same backend:
// a goroutine that carries on is much cheaper than a new one.
func (e *Engine) work(job *core.Job) {
	idle := time.NewTimer(lingerTime)
	defer idle.Stop()
	for backend := job.Backend(); job != nil; {
		freed := e.do(job)
		job = nil
		for _, next := range freed {
			if job == nil && next.Backend() == backend {
				job = next
			} else {
				e.router.route(next)
			}
		}
		if job == nil {
			job = e.router.linger(backend, idle)
		}
	}
}

// do does one job and brings it back to the core, which may hand out more.
func (e *Engine) do(job *core.Job) []*core.Job {
	ctx, started, deadline := e.calls, e.lease.Now(), domain.Time(0)
	for _, item := range job.Items {
		deadline = domain.Sooner(deadline, item.Deadline)
	}
	if deadline != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, deadline.Sub(started))
		defer cancel()
	}
	t := task{Engine: e, job: job, results: make([]*domain.Result, len(job.Items))}
	t.perform(ctx)
	now := e.lease.Now()
	for _, result := range t.results {
		if result = cmp.Or(result, t.whole); result != nil {
			result.Started, result.Took = started, max(now.Sub(started), 0) // the database's clock may have been put back
		}
	}
	return e.advance(func() {
		switch {
		case t.away != nil:
			e.core.Postponed(job, t.away.Error(), now.Add(lookups.RetryPause), now)
		case t.whole != nil:
			e.core.Refused(job, t.whole, t.results, t.to, now)
		case t.results[0] == nil:
			e.core.Wanted(job, now)
		default:
			e.core.Finished(job, t.results, t.to, now)
		}
	})
}

func (t *task) perform(ctx context.Context) {
	lead := t.job.Lead()
	var err error
	if t.flow, err = t.flows.Of(lead.Message.Key().Flow, lead.Plan); err != nil {
		t.settleRest(steps.Failed(&lead.Call, &steps.ExpressionError{Key: "steps", Cause: err}))
		return
	}
	if t.loaded, err = t.bodies.get(ctx, t.job.Items); err != nil {
		t.settleRest(notCalled())
		return
	}
	switch {
	case t.job.Prepare:
		t.results[0] = t.prepare(ctx, lead)
	case lead.Step().Batch.Size > 0 && !lead.Undo:
		t.callBatch(ctx)
	default:
		t.results[0] = t.callOne(ctx, lead)
	}
}

// settleRest gives one result to every item that has none.
func (t *task) settleRest(result *domain.Result) {
	for i := range t.results {
		if t.results[i] == nil {
			t.results[i] = result
		}
	}
}

func (t *task) scope(item *core.Item) (*steps.Scope, *steps.ExpressionError) {
	return t.scopes.Of(t.flow, item.Message.Key().Name, &item.Call, t.loaded)
}

// prepare evaluates a step's condition, chooses its backend and cuts it into chunks. It gives no result if the step just needs its call.
func (t *task) prepare(ctx context.Context, item *core.Item) *domain.Result {
	step := &t.flow.Steps[item.Index]
	scope, failure := t.scope(item)
	wanted, chunks := false, 0
	if failure == nil {
		t.useLookups(ctx, item, scope)
		wanted, failure = steps.Wanted(step, scope.Env)
	}
	chosen := ""
	if wanted && item.Backend() == "" {
		chosen, failure = steps.Choose(step.Choice, scope.Env)
	} else if wanted && step.ForEach != nil {
		chunks, failure = t.scopes.Count(t.flow, &item.Call, scope.Env)
	}
	switch {
	case failure != nil:
		return steps.Failed(&item.Call, failure)
	case !wanted:
		return &domain.Result{Class: domain.ClassOK, Skipped: true}
	case chosen != "":
		return &domain.Result{Class: domain.ClassOK, Chosen: chosen}
	case step.ForEach != nil:
		return &domain.Result{Class: domain.ClassOK, Split: &chunks}
	default:
		return nil
	}
}

// request evaluates an item's expressions. It gives a result instead if there is no call to make.
func (t *task) request(ctx context.Context, item *core.Item) (*backends.Request, *steps.Scope, *domain.Result) {
	scope, failure := t.scope(item)
	if failure != nil {
		return nil, nil, steps.Failed(&item.Call, failure)
	}
	recorder := t.useLookups(ctx, item, scope)
	if recorder != nil {
		if result := t.stillWanted(item, scope); result != nil {
			return nil, nil, result
		}
	}
	request, failure := steps.Request(steps.CallOf(t.flow, item.Target), scope)
	if failure != nil {
		return nil, nil, steps.Failed(&item.Call, failure)
	}
	if recorder != nil {
		item.LookedUp = recorder.Record()
	}
	return request, scope, nil
}

func (t *task) callOne(ctx context.Context, item *core.Item) *domain.Result {
	request, scope, result := t.request(ctx, item)
	if result != nil {
		return result
	}
	if request.Key, request.Once, request.Unknown = scope.Env.Key, item.Once(), item.Unknown; item.Undo {
		request.Key, request.Undoes = item.Key(), scope.Env.Key
		request.Doubted = item.UndoesDoubt() && item.Backend() == item.Message.BackendOf(item.Plan, domain.Target{Index: item.Index})
	}
	got, backend, called := t.send(ctx, request)
	if !called {
		return notCalled()
	}
	if request.Fields != nil {
		t.refreshLookups(request, got)
	}
	return steps.Judge{Call: &item.Call, Flow: t.flow, Backend: backend, Scope: scope}.Result(got)
}

func (t *task) callBatch(ctx context.Context) {
	var (
		items  []byte
		judges []steps.Judge
	)
	for i, item := range t.job.Items {
		request, scope, result := t.request(ctx, item)
		if t.results[i] = result; result != nil {
			continue
		}
		var failure *steps.ExpressionError
		if items, failure = steps.BatchItem(items, scope.Env.Key, request, scope); failure != nil {
			t.results[i], item.LookedUp = steps.Failed(&item.Call, failure), nil
			continue
		}
		judges = append(judges, steps.Judge{Call: &item.Call, Flow: t.flow, Scope: scope})
	}
	if len(judges) == 0 || t.away != nil {
		return
	}
	each, whole := t.sendBatch(ctx, items, judges)
	switch {
	case whole == nil:
		for i := range t.results {
			if t.results[i] == nil {
				t.results[i], each = each[0], each[1:]
				t.results[i].Batch = len(judges)
			}
		}
	case len(judges) == 1:
		whole.Batch = 1
		t.settleRest(whole)
	default:
		whole.Batch, t.whole = len(judges), whole
	}
}

func (t *task) sendBatch(ctx context.Context, items []byte, judges []steps.Judge) (each []*domain.Result, whole *domain.Result) {
	lead := t.job.Lead()
	request, failure := steps.BatchRequest(&t.flow.Steps[lead.Index], items)
	if failure != nil {
		return nil, steps.Failed(&lead.Call, failure)
	}
	got, backend, called := t.send(ctx, request)
	if !called {
		return nil, notCalled()
	}
	for i := range judges {
		judges[i].Backend = backend
	}
	return steps.BatchResults(judges, got)
}

// send makes the job's call, once it is announced if it must be, and only under a valid lease.
func (t *task) send(ctx context.Context, request *backends.Request) (got backends.Result, settings *config.Backend, called bool) {
	lead := t.job.Lead()
	if (t.job.Announced() && !t.announce()) || t.awaitTurn(ctx, lead.Backend()) != nil {
		return got, nil, false
	}
	call, inForce := steps.CallOf(t.flow, lead.Target), t.inForce.Load()
	backend := inForce.backends[lead.Backend()]
	if call.Kind != backend.config.Kind {
		return backends.OtherKind(call.Kind, backend.config.Kind), backend.config, true
	}
	request.Traceparent, request.Tracestate = lead.Traceparent(t.Telemetry.Sampler), lead.Tracestate()
	request.Timeout = backend.config.TimeoutIn(inForce.config.Flows[t.flow.Name])
	t.to = backend.destination(t.flow, call, lead.Step().Name)
	if t.Telemetry.Calls != nil {
		defer func(began time.Time) { t.Telemetry.logCall(ctx, t.job, call, request, got, time.Since(began)) }(time.Now())
	}
	return backend.client.Call(ctx, request), backend.config, true
}

// notCalled is the result of a job that a deadline or a stop overtook before its call.
func notCalled() *domain.Result {
	return &domain.Result{Class: domain.ClassSuspend, Interrupted: true, Cause: "the call was given up before it was made"}
}

// announce reports whether the start of the job's call has been committed.
func (t *task) announce() bool {
	committed := make(chan struct{})
	t.update(func() { t.core.Announce(t.job, func() { close(committed) }) })
	select {
	case <-committed:
		return true
	case <-t.stopped:
		return false
	}
}
