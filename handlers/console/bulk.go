package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"millrace/domain"
	"millrace/handlers/api"
	"millrace/handlers/operations"
	"millrace/internal/wire"
)

// bulkShown is how long a bulk action stays on the page once it has ended.
const bulkShown = 10 * time.Minute

// bulk is a retry or a discard of many entries. It goes on when its page is closed.
type bulk struct {
	ID, Verb, What, Actor string
	Total                 int
	wire.BulkResult
	Ended   time.Time
	Failure string
	stop    context.CancelFunc
}

// bulks are those that were begun on this node.
type bulks struct {
	mu  sync.Mutex
	all []*bulk
}

func (b *bulks) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

func (b *bulks) recent() (shown []bulk) {
	b.change(func() {
		b.all = slices.DeleteFunc(b.all, func(run *bulk) bool { return !run.Ended.IsZero() && time.Since(run.Ended) > bulkShown })
		for _, run := range slices.Backward(b.all) {
			shown = append(shown, *run)
		}
	})
	return shown
}

// oneCause finds the cause that the address names. A bulk action takes no more than its page showed.
func (c *Console) oneCause(v *visit) (causeRow, error) {
	causes, err := c.causes(v)
	switch {
	case err != nil:
		return causeRow{}, err
	case len(causes) != 1 || !causes[0].InBulk() || v.value("kind") == "":
		return causeRow{}, refuse(http.StatusConflict, "the inbox has no messages with just this cause: someone may have dealt with them")
	default:
		return causes[0], nil
	}
}

func retryingAll(kind domain.Kind) (consequence string, destructive bool) {
	switch kind {
	case domain.KindInDoubt:
		return "Each call is made again. Where the first took effect, and the backend ignores its key, the step happens twice.", true
	case domain.KindConflict:
		return "Each is delivered as well as the message that has the same id.", true
	case domain.KindLate:
		return "Each is delivered after messages that should have followed it.", true
	case domain.KindCleanup:
		return "The compensations that failed run again.", false
	case domain.KindUnreadable:
		return "Each is read again as it is, which helps once the flow has been mended, and becomes a new message.", false
	default:
		return "Each runs the steps that are not in effect. One that fails again comes back to the inbox.", false
	}
}

func discardingAll(domain.Kind) (consequence string, destructive bool) {
	return "They will never run, and their groups go on. Steps that are in effect stay so. This cannot be taken back.", true
}

func (c *Console) bulkAction(path, verb string, effect func(domain.Kind) (consequence string, destructive bool), each operations.EntryAction) action {
	ask := func(v *visit) (question, error) {
		cause, err := c.oneCause(v)
		consequence, destructive := effect(cause.Kind)
		return question{
			Title: fmt.Sprintf("%s %s?", verb, counted(cause.Count, "message", "messages")), Subject: cause.Headline() + ": " + cause.Cause.Cause,
			Consequence: consequence, Button: verb + " all", Destructive: destructive, Back: "/inbox",
			Fields: []field{{Name: "rate", Label: "Messages a second", Value: strconv.Itoa(operations.DefaultBulkRate), Numeric: true}},
		}, err
	}
	do := func(v *visit) (outcome, error) {
		cause, err := c.oneCause(v)
		if err != nil {
			return outcome{}, err
		}
		rate, err := v.positive("rate")
		if err != nil {
			return outcome{}, err
		}
		ctx, stop := context.WithCancel(context.WithoutCancel(v.ctx()))
		run := &bulk{ID: rand.Text(), Verb: verb, What: cause.Headline(), Actor: v.caller.Actor(), Total: cause.Count, stop: stop}
		c.bulks.change(func() { c.bulks.all = append(c.bulks.all, run) })
		go c.runBulk(ctx, run, wire.Bulk{Action: v.reason(), InboxFilter: cause.filter(), Rate: rate}, each)
		return outcome{to: "/inbox"}, nil
	}
	return action{path, ask, do}
}

func (c *Console) runBulk(ctx context.Context, run *bulk, request wire.Bulk, each operations.EntryAction) {
	defer run.stop()
	result, err := c.service.InBulk(ctx, request, run.Actor, each, func(soFar wire.BulkResult) {
		c.bulks.change(func() { run.BulkResult = soFar })
	})
	c.bulks.change(func() {
		run.BulkResult, run.Ended = result, time.Now()
		if errors.Is(err, context.Canceled) {
			run.Failure = "stopped by hand"
		} else if err != nil {
			run.Failure = api.ProblemOf(err).Detail
		}
	})
}

func (c *Console) stopBulk(v *visit) (outcome, error) {
	for _, run := range c.bulks.recent() {
		if run.ID == v.value("id") {
			run.stop()
			return outcome{to: "/inbox"}, nil
		}
	}
	return outcome{}, refuse(http.StatusNotFound, "this node has no such bulk action")
}
