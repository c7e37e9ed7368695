package subscriptions

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/courier"
	"millrace/handlers/steps"
	"millrace/internal/export"
)

// deliver returns the first batch of some records once the backend has taken it, however long that takes.
func (p *publisher) deliver(ctx context.Context, records []domain.Record) (batch []domain.Record, err error) {
	// Anew for each attempt, so that content erased meanwhile is not sent.
	prepare := func() (_ *backends.Request, err error) {
		if batch, err = p.begin(ctx, records); err != nil {
			return nil, err
		}
		return p.request(batch)
	}
	_, err = p.courier.Deliver(ctx, prepare, func(failed *courier.Setback) error {
		failed.Cause = domain.MakeStorable(fmt.Sprintf("Event %d is not delivered yet. %s", batch[0].Position, strings.TrimSuffix(failed.Cause, ".")))
		if failed.Class == domain.ClassFail { // the usual fix speaks of a step to retry
			failed.Fix = "Mend the receiver; or change the subscription's path, types or batch, and reload the configuration."
		}
		if failed.First {
			slog.Warn("subscription is retrying", "subscription", p.name, "backend", p.Backend, "cause", failed.Cause, "fix", failed.Fix)
		}
		return p.progress.Failed(ctx, failed.Setback, batch...)
	})
	return batch, err
}

// request has a hash of the bytes for its key, so that the key never comes with other ones.
func (p *publisher) request(batch []domain.Record) (*backends.Request, error) {
	contentType, body, err := export.Delivery(p.hub, batch, p.Batch > 1)
	if err != nil {
		return nil, err
	}
	return &backends.Request{
		Method: http.MethodPost, Path: p.Path, ContentType: contentType, Body: body, Key: steps.Digest(p.name, string(body)), Group: p.name,
	}, nil
}
