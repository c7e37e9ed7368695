package chaos

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"millrace/internal/witness"
)

// audit looks recent messages up by number, each twice, so that two nodes must agree.
func (r *run) audit(ctx context.Context) {
	for random := random(101); sleep(ctx, 100*time.Millisecond); {
		if sent := r.history.Tally().Sent; sent > 0 {
			id := witness.ID(sent - random.IntN(min(sent, share(2)+1)))
			r.lookUp(ctx, id)
			r.lookUp(ctx, id)
		}
	}
}

func (r *run) lookUp(ctx context.Context, id witness.ID) {
	_, number := r.history.Sent(id)
	if number == 0 {
		return
	}
	before := r.history.Outcome(id)
	if got := r.insist(ctx, messagePath(number), nil, nil); got.status == http.StatusNotFound {
		r.history.Missing(id)
	} else if message, ok := read[item](r, got, http.StatusOK); ok {
		r.observe(message, before)
	}
}

func (r *run) observe(message item, before witness.Outcome) {
	if r.history.Acknowledged(message.ID, message.Number); message.State == "pending" || message.State == "failed" {
		r.history.Unfinished(message.ID, before)
	} else {
		r.history.Ended(message.ID, witness.Outcome(message.State))
	}
}

// atRest reports whether the hub's lists have reached the end of its log, and show nothing unfinished.
func (r *run) atRest() bool {
	type counts struct{ Pending, Failed int }
	flows, ok := read[struct {
		Items    []counts
		Position int64
	}](r, r.insist(r.ctx, "/v1/flows", nil, nil), http.StatusOK)
	if !ok || slices.ContainsFunc(flows.Items, func(c counts) bool { return c != counts{} }) {
		return false
	}
	later, ok := read[page[struct{}]](r, r.insist(r.ctx, "/v1/events?limit=1&after="+strconv.FormatInt(flows.Position, 10), nil, nil), http.StatusOK)
	return ok && len(later.Items) == 0
}

// readOutcomes shows the witness every message that the hub has.
func (r *run) readOutcomes() {
	ctx, cancel := context.WithTimeout(r.ctx, 5**patience)
	defer cancel()
	for path := "/v1/messages?limit=1000"; ; {
		listed, _ := read[page[item]](r, r.insist(ctx, path, nil, nil), http.StatusOK)
		for _, message := range listed.Items {
			r.observe(message, r.history.Outcome(message.ID))
		}
		if listed.Next == "" {
			return
		}
		path = "/v1/messages?limit=1000&cursor=" + url.QueryEscape(listed.Next)
	}
}
