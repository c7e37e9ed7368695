package subscriptions

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/steps"
	"millrace/internal/config"
	"millrace/internal/export"
	"millrace/outbox"
)

const (
	// lookInterval is how often a waiting subscription looks at its backend's state.
	lookInterval = 100 * time.Millisecond
	// probeGrace lets a message probe first. Without one to do it, a suspension would never end.
	probeGrace = time.Second
)

// setback is a delivery that did not get through.
type setback struct {
	outbox.Setback
	backoff, longest, retryAfter time.Duration
}

// deliver returns the first batch of some records once the backend has taken it, however long that
// takes. Its failures suspend nothing: a wrong path here must not stop the flows that share the backend.
func (p *publisher) deliver(ctx context.Context, records []domain.Record) ([]domain.Record, error) {
	var (
		pause, asked time.Duration
		reported     bool
	)
	for {
		probe, err := p.awaitTurn(ctx, max(pause, asked))
		if err != nil {
			return nil, err
		}
		// Anew for each attempt, so that content erased meanwhile is not sent.
		batch, err := p.begin(ctx, records)
		if err != nil {
			return nil, err
		}
		failed, err := p.call(ctx, batch)
		switch {
		case err != nil:
			return nil, err
		case failed == nil && probe:
			return batch, p.engine.Control(ctx, domain.Report{Finding: domain.FoundUp, Outage: domain.Outage{Backend: p.Backend}}, domain.Actor{})
		case failed == nil:
			return batch, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		failed.Cause = domain.MakeStorable(fmt.Sprintf("Event %d is not delivered yet. %s", batch[0].Position, strings.TrimSuffix(failed.Cause, ".")))
		if !reported {
			slog.Warn("subscription is retrying", "subscription", p.name, "backend", p.Backend, "cause", failed.Cause, "fix", failed.Fix)
		}
		if err := p.progress.Failed(ctx, failed.Setback, batch...); err != nil {
			return nil, err
		}
		reported, pause, asked = true, min(max(2*pause, failed.backoff), failed.longest), failed.retryAfter
	}
}

// call makes one attempt. The key is a hash of the bytes, so that it never comes with other ones.
func (p *publisher) call(ctx context.Context, batch []domain.Record) (*setback, error) {
	contentType, body, err := export.Delivery(p.hub, batch, p.Batch > 1)
	if err != nil {
		return nil, err
	}
	called := time.Now()
	got, backend, err := p.engine.Call(ctx, p.Backend, &backends.Request{
		Method: http.MethodPost, Path: p.Path, ContentType: contentType, Body: body, Key: steps.Digest(p.name, string(body)),
	})
	if err != nil {
		return nil, err
	}
	if backend.Rate.Calls > 0 {
		p.nextCall = called.Add(backend.Rate.Per / time.Duration(backend.Rate.Calls))
	}
	return judge(got, backend), nil
}

// judge returns nil for a success.
func judge(got backends.Result, backend *config.Backend) *setback {
	outage := &setback{backoff: backend.Suspend.Wait, longest: backend.Suspend.MaxWait}
	refusal := &setback{backoff: backend.Retry.Backoff, longest: backend.Retry.MaxBackoff}
	failed := refusal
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
	// For these two, the usual fixes speak of a step to retry or a backend to resume.
	switch class {
	case domain.ClassFail:
		fix = "Mend the receiver; or change the subscription's path, types or batch, and reload the configuration."
	case domain.ClassHalt:
		fix = "Correct the backend's settings, and reload the configuration."
	case domain.ClassSuspend:
		failed = outage
	case domain.ClassRetry:
	case domain.ClassOK:
		return nil
	}
	failed.Setback, failed.retryAfter = outbox.Setback{Cause: cause, Fix: fix, Reply: got.Body}, got.RetryAfter
	return failed
}

// awaitTurn waits out a pause, the backend's rate, and its suspension or halt. Resuming
// the backend ends the pause. It reports whether the call will be a probe.
func (p *publisher) awaitTurn(ctx context.Context, pause time.Duration) (probe bool, err error) {
	before, _ := p.engine.BackendState(p.Backend)
	for due := time.Now().Add(pause); ; {
		backend, now := p.engine.BackendState(p.Backend)
		active := backend.State == domain.BackendActive
		wait := time.Until(p.nextCall)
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
