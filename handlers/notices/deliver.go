package notices

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/courier"
	"millrace/internal/config"
)

// recordTimeout is how long a notice that has got through may take to record once the hub is stopping.
const recordTimeout = 2 * time.Second

// deliver sends the stored notices, oldest first, each until it gets through.
func (n *notifier) deliver(ctx context.Context) error {
	carrier := &courier.Courier{Engine: n.engine, Backend: n.rule.Backend}
	for {
		q, err := n.store.next(ctx)
		if err == nil && q != nil {
			err = n.deliverOne(ctx, carrier, q)
		}
		if err != nil {
			return err
		}
		if q == nil {
			select {
			case <-n.queued:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// deliverOne starts with q, but turns to the next whenever a notice is refused.
func (n *notifier) deliverOne(ctx context.Context, carrier *courier.Courier, q *queued) error {
	prepare := func() (*backends.Request, error) {
		next, err := n.store.next(ctx)
		if err != nil {
			return nil, err
		}
		if q = next; q == nil {
			return nil, errSuperseded
		}
		return n.request(ctx, q)
	}
	reply, err := carrier.Deliver(ctx, prepare, func(failed *courier.Setback) error {
		refused := failed.Class == domain.ClassFail
		if refused {
			failed.Fix = "Mend the receiver; or correct `to` or `path` under notify, and reload the configuration."
		}
		// Every attempt is logged, since no notice can tell of this.
		slog.Warn("a notice is not delivered yet", "notify", n.store.name, "backend", n.rule.Backend, "cause", failed.Cause, "fix", failed.Fix)
		if refused {
			return n.store.refused(ctx, q)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if mailed := (backends.MailReply{}); n.byMail() && json.Unmarshal(reply, &mailed) == nil && len(mailed.Refused) > 0 {
		slog.Warn("the mail server refused some recipients of a notice", "notify", n.store.name, "refused", mailed.Refused)
	}
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	return n.store.delivered(recording, q)
}

func (n *notifier) byMail() bool { return len(n.rule.To) > 0 }

func (n *notifier) request(ctx context.Context, q *queued) (*backends.Request, error) {
	whole, err := compose(ctx, n.log, &q.notice)
	if err != nil {
		return nil, err
	}
	if n.byMail() {
		return &backends.Request{
			Kind: config.KindMail, Key: q.key, Fields: backends.Fields{"to": n.rule.To, "subject": {whole.Text}}, Body: []byte(letterOf(whole)),
			AnyRecipient: true, // or a colleague's leaving would silence the hub
		}, nil
	}
	body, err := json.Marshal(whole)
	if err != nil {
		return nil, fmt.Errorf("encode a notice of %s: %w", n.store.name, err)
	}
	return &backends.Request{Method: http.MethodPost, Path: n.rule.Path, Key: q.key, ContentType: domain.JSONContent, Body: body}, nil
}
