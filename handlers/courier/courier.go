// Package courier makes the calls that are no step's, and that must get through however long it takes.
package courier

import (
	"context"
	"time"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/engine"
	"millrace/internal/config"
	"millrace/outbox"
)

const (
	// lookInterval is how often a waiting courier looks at its backend's state.
	lookInterval = 100 * time.Millisecond
	// probeGrace lets a message probe first. Without one to do it, a suspension would never end.
	probeGrace = time.Second
)

// Courier calls one backend, one request at a time.
type Courier struct {
	Engine  *engine.Engine
	Backend string

	nextCall time.Time // under the backend's rate
}

// Setback is an attempt that did not get through.
type Setback struct {
	outbox.Setback
	Class domain.Class // empty without a reply
	First bool         // of this delivery

	backoff, longest, retryAfter time.Duration
}

// Deliver returns the reply once the backend has taken a request. It asks for the request anew at each attempt.
// Its failures suspend nothing: a wrong path here must not stop the flows that share the backend.
func (c *Courier) Deliver(ctx context.Context, prepare func() (*backends.Request, error), report func(*Setback) error) ([]byte, error) {
	var pause, asked time.Duration
	for first := true; ; first = false {
		probe, err := c.awaitTurn(ctx, max(pause, asked))
		if err != nil {
			return nil, err
		}
		request, err := prepare()
		if err != nil {
			return nil, err
		}
		called := time.Now()
		got, backend, err := c.Engine.Call(ctx, c.Backend, request)
		if err != nil {
			return nil, err
		}
		if backend.Rate.Calls > 0 {
			c.nextCall = called.Add(backend.Rate.Per / time.Duration(backend.Rate.Calls))
		}
		failed := judge(got, backend)
		switch {
		case failed == nil && probe:
			return got.Body, c.Engine.Control(ctx, domain.Report{Finding: domain.FoundUp, Outage: domain.Outage{Backend: c.Backend}}, domain.Actor{})
		case failed == nil:
			return got.Body, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		failed.First = first
		if err := report(failed); err != nil {
			return nil, err
		}
		pause, asked = min(max(2*pause, failed.backoff), failed.longest), failed.retryAfter
	}
}

// judge returns nil for a success.
func judge(got backends.Result, backend *config.Backend) *Setback {
	outage := &Setback{backoff: backend.Suspend.Wait, longest: backend.Suspend.MaxWait}
	failed := &Setback{backoff: backend.Retry.Backoff, longest: backend.Retry.MaxBackoff}
	if got.Failure != nil {
		if !got.Failure.Sent {
			failed = outage
		}
		failed.Cause, failed.Fix = got.Failure.Cause, got.Failure.Fix
		return failed
	}
	class, ruled := backend.OnStatus.Class(got.Status)
	if !ruled {
		class = domain.DefaultClass(got.Status, false)
	}
	cause, fix := got.Explain()
	switch class {
	case domain.ClassHalt: // the usual fix speaks of a backend to resume
		fix = "Correct the backend's settings, and reload the configuration."
	case domain.ClassSuspend:
		failed = outage
	case domain.ClassRetry, domain.ClassFail:
	case domain.ClassOK:
		return nil
	}
	failed.Setback, failed.Class, failed.retryAfter = outbox.Setback{Cause: cause, Fix: fix, Reply: got.Body}, class, got.RetryAfter
	return failed
}

// awaitTurn waits out a pause, the backend's rate, and its suspension or halt. Resuming
// the backend ends the pause. It reports whether the call will be a probe.
func (c *Courier) awaitTurn(ctx context.Context, pause time.Duration) (probe bool, err error) {
	before, _ := c.Engine.BackendState(c.Backend)
	for due := time.Now().Add(pause); ; {
		backend, now := c.Engine.BackendState(c.Backend)
		active := backend.State == domain.BackendActive
		wait := time.Until(c.nextCall)
		if resumed := active && backend.Since != before.Since; !resumed {
			wait = max(wait, time.Until(due))
		}
		if !active && (!backend.Probing() || now < backend.Until.Add(probeGrace)) {
			wait = lookInterval
		}
		if wait <= 0 {
			return !active, ctx.Err()
		}
		select {
		case <-time.After(min(wait, lookInterval)):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
