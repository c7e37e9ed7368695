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
	backoff, longest time.Duration
}

// deliver returns nil once the backend has taken a batch, however long that takes. Its failures
// suspend nothing: a wrong path here must not stop the flows that share the backend.
func (p *publisher) deliver(ctx context.Context, batch []domain.Record) error {
	contentType, body, err := export.Delivery(p.hub, batch, p.Batch > 1)
	if err != nil {
		return err
	}
	request := &backends.Request{Method: http.MethodPost, Path: p.Path, ContentType: contentType, Body: body, Key: steps.Digest(p.name, string(body))}
	var (
		pause, asked time.Duration
		reported     string
	)
	for {
		probe, err := p.awaitTurn(ctx, max(pause, asked))
		if err != nil {
			return err
		}
		called := time.Now()
		got, backend, err := p.engine.Call(ctx, p.Backend, request)
		if err != nil {
			return err
		}
		if backend.Rate.Calls > 0 {
			p.nextCall = called.Add(backend.Rate.Per / time.Duration(backend.Rate.Calls))
		}
		failed := judge(got, backend)
		switch {
		case failed == nil && probe:
			return p.engine.Control(ctx, domain.Report{Finding: domain.FoundUp, Outage: domain.Outage{Backend: p.Backend}}, domain.Actor{})
		case failed == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		}
		cause := domain.MakeStorable(fmt.Sprintf("Event %d is not delivered yet. %s", batch[0].Position, strings.TrimSuffix(failed.Cause, ".")))
		if reported == "" {
			slog.Warn("subscription is retrying", "subscription", p.name, "backend", p.Backend, "cause", cause, "fix", failed.Fix)
		}
		if failed.Cause = cause; cause != reported {
			if err := p.progress.Failed(ctx, failed.Setback); err != nil {
				return err
			}
		}
		reported, pause, asked = cause, min(max(2*pause, failed.backoff), failed.longest), got.RetryAfter
	}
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
	cause, fix := backends.Explain(got.Status)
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
	failed.Setback = outbox.Setback{Cause: cause, Fix: fix, Reply: got.Body}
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
