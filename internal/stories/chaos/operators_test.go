package chaos

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/witness"
)

// item is a message as any list or look-up shows it.
type item struct {
	ID         witness.ID `json:"id,string"`
	Number     int64
	State      string
	Kind, Step string // of an inbox entry
}

type page[T any] struct {
	Items []T
	Next  string
}

// act asks once, since a second try might meet a newer inbox entry. It reports whether the action is known to be in effect.
func (r *run) act(ctx context.Context, path, action, body string) bool {
	got := r.anyNode().request(ctx, path+"/"+action, nil, []byte(body))
	if read[struct{}](r, got, http.StatusOK, http.StatusConflict, http.StatusServiceUnavailable); got.status == http.StatusOK {
		r.count("actions: " + action)
	}
	return got.status == http.StatusOK
}

func messagePath(number int64) string { return fmt.Sprint("/v1/messages/", number) }

// workInbox deals with every entry, as an operator would who can look into the backends.
func (r *run) workInbox(ctx context.Context) {
	for sleep(ctx, 300*time.Millisecond) {
		inbox, _ := read[page[item]](r, r.insist(ctx, "/v1/inbox?limit=200", nil, nil), http.StatusOK)
		var hands errgroup.Group
		hands.SetLimit(32)
		for _, entry := range inbox.Items {
			hands.Go(func() error { return r.settle(ctx, entry) })
		}
		if err := hands.Wait(); err != nil {
			r.abort(err)
		}
	}
}

func (r *run) settle(ctx context.Context, listed item) error {
	// The list may be behind, and a step that was resolved once may be running again.
	current, _ := read[struct{ Entry *item }](r, r.insist(ctx, messagePath(listed.Number), nil, nil), http.StatusOK)
	entry, path := current.Entry, messagePath(listed.Number)
	if entry == nil {
		return nil
	}
	switch flow, _ := r.history.Sent(entry.ID); {
	case entry.Kind == "in_doubt" && flow == payments && entry.Step == "bank":
		step := slices.IndexFunc(flow.Steps, func(s witness.Step) bool { return s.Once })
		r.act(ctx, path, "resolve", fmt.Sprintf(`{"happened":%t}`, r.history.Happened(entry.ID, step)))
	case entry.Kind != "rejected":
		return fmt.Errorf("no fault should put this in the inbox: %+v", *entry)
	case (len(flow.Steps) == 1 || entry.ID%4 == 0) && r.history.Ask(entry.ID, witness.Discarded):
		if r.act(ctx, path, "discard", `{}`) {
			r.history.Ended(entry.ID, witness.Discarded)
		}
	default:
		r.act(ctx, path, "retry", `{}`)
	}
	return nil
}

// cancelOrders cancels recent orders, whether pending or completed.
func (r *run) cancelOrders(ctx context.Context) {
	for random := random(102); sleep(ctx, *gap/4) && r.history.Tally().Sent < *messages; {
		sent := r.history.Tally().Sent
		for id := witness.ID(sent - random.IntN(sent/20+1)); id > 0; id-- {
			if flow, number := r.history.Sent(id); flow == orders && number != 0 && r.history.Ask(id, witness.Cancelled) {
				r.act(ctx, messagePath(number), "cancel", `{}`)
				break
			}
		}
	}
}

// meddle pauses a group or a flow, or suspends a backend, for a moment.
func (r *run) meddle(ctx context.Context) {
	for random := random(100); sleep(ctx, *gap/2) && r.history.Tally().Sent < *messages; {
		path, action := fmt.Sprint("/v1/flows/numbered/groups/g", random.IntN(12)), "pause"
		switch random.IntN(8) {
		case 0:
			path = "/v1/flows/arrivals"
		case 1:
			path, action = "/v1/backends/tax", "suspend"
		}
		// A request that got no answer may still take effect, which reopen finds.
		r.act(ctx, path, action, `{}`)
		r.act(ctx, path, "resume", `{}`)
		r.reopen(ctx)
	}
	for sleep(ctx, time.Second) {
		r.reopen(ctx)
	}
}

// reopen resumes whatever the lists show as stopped by hand.
func (r *run) reopen(ctx context.Context) {
	type stopped struct {
		Name, Group, State string
		Paused             bool
		Until              *time.Time
	}
	list := func(path string) []stopped {
		listed, _ := read[page[stopped]](r, r.insist(ctx, path, nil, nil), http.StatusOK)
		return listed.Items
	}
	for _, group := range list("/v1/groups?flow=numbered&state=paused") {
		r.act(ctx, "/v1/flows/numbered/groups/"+group.Group, "resume", `{}`)
	}
	for _, flow := range list("/v1/flows") {
		if flow.Paused {
			r.act(ctx, "/v1/flows/"+flow.Name, "resume", `{}`)
		}
	}
	for _, backend := range list("/v1/backends") {
		if backend.State == "suspended" && backend.Until == nil {
			r.act(ctx, "/v1/backends/"+backend.Name, "resume", `{}`)
		}
	}
}
