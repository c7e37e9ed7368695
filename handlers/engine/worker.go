package engine

import (
	"context"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/handlers/steps"
)

// work does one job, and brings it back to the core.
func (e *Engine) work(job *core.Job) {
	ctx, started := e.calls, e.lease.Now()
	if job.Deadline != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, job.Deadline.Sub(started))
		defer cancel()
	}
	result, to := e.perform(ctx, job)
	if result == nil {
		e.update(func() { e.core.Wanted(job) })
		return
	}
	now := e.lease.Now()
	result.Started, result.Took = started, now.Sub(started)
	e.update(func() { e.core.Finished(job, result, to, now) })
}

// perform evaluates a job's expressions and makes its call. It gives no result for a condition that holds.
func (e *Engine) perform(ctx context.Context, job *core.Job) (*domain.Result, core.Destination) {
	key := job.Message.Key()
	flow, err := e.flows.Of(key.Flow, job.Plan)
	if err != nil {
		return steps.Failed(&job.Call, &steps.ExpressionError{Key: "steps", Cause: err}), core.Destination{}
	}
	bodies, err := e.bodies.get(ctx, job.Message.Number, steps.Needs(job.Message))
	if err != nil {
		return notCalled(), core.Destination{}
	}
	env := steps.Scope(flow, key.Name, job.Message, bodies)
	env.Key = job.StepKey()
	if job.Condition {
		switch wanted, failure := steps.Wanted(&flow.Steps[job.Index], env); {
		case failure != nil:
			return steps.Failed(&job.Call, failure), core.Destination{}
		case wanted:
			return nil, core.Destination{}
		default:
			return &domain.Result{Class: domain.ClassOK, Skipped: true}, core.Destination{}
		}
	}
	call := steps.CallOf(flow, job.Target)
	request, failure := steps.Request(call, env)
	if failure != nil {
		return steps.Failed(&job.Call, failure), core.Destination{}
	}
	if (job.Announced() && !e.announce(job)) || e.lease.Await(ctx) != nil {
		return notCalled(), core.Destination{}
	}
	inForce := e.inForce.Load()
	backend := inForce.backends[call.Backend]
	request.Key, request.Traceparent, request.Once = env.Key, job.Traceparent(), job.Once()
	if job.Undo {
		request.Key = job.Key()
	}
	request.Timeout = inForce.timeout(key.Flow, backend)
	judge := steps.Judge{Call: &job.Call, Flow: flow, Backend: backend.config, Env: env}
	return judge.Result(backend.client.Call(ctx, request)), backend.destination(flow, call, job.Step().Name)
}

// notCalled is the result of a job that a deadline or a stop overtook before its call.
func notCalled() *domain.Result {
	return &domain.Result{Class: domain.ClassSuspend, Interrupted: true, Cause: "the call was given up before it was made"}
}

// announce reports whether the start of a job's call has been committed.
func (e *Engine) announce(job *core.Job) bool {
	committed := make(chan struct{})
	e.update(func() { e.core.Announce(job, func() { close(committed) }) })
	select {
	case <-committed:
		return true
	case <-e.stopped:
		return false
	}
}

// timeout is how long one of a flow's calls to a backend may take.
func (r *runtime) timeout(flow string, backend *backend) time.Duration {
	return backend.config.TimeoutIn(r.config.Flows[flow])
}
