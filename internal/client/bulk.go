package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
)

// Selection is what a bulk action would take from the inbox.
type Selection struct {
	Causes  []wire.Cause
	Entries int
	// Spared counts the entries that match, but whose kind has to be named.
	Spared int
	// Partial means that there are too many causes to count them all.
	Partial bool
}

// Select counts the entries that a bulk action with this filter would take.
func (c *Client) Select(ctx context.Context, filter wire.InboxFilter) (Selection, error) {
	causes, err := Get[wire.List[wire.Cause]](ctx, c, Path("inbox", "causes"), url.Values{
		"flow": {filter.Flow}, "group": {filter.Group}, "backend": {filter.Backend}, "step": {filter.Step},
		"kind": {string(filter.Kind)}, "cause": {filter.Cause}, "limit": {strconv.Itoa(MaxPage)},
	})
	selection := Selection{Partial: len(causes.Value.Items) == MaxPage}
	for _, cause := range causes.Value.Items {
		if filter.Kind == "" && !slices.Contains(domain.RoutineKinds(), cause.Kind) {
			selection.Spared += cause.Count
			continue
		}
		selection.Causes = append(selection.Causes, cause)
		selection.Entries += cause.Count
	}
	return selection, err
}

// Bulk retries or discards entries. Meanwhile it tells, every second, how many still match.
func (c *Client) Bulk(ctx context.Context, verb string, bulk wire.Bulk, remaining func(int)) (answer Answer[wire.BulkResult], err error) {
	running, finish := context.WithCancel(ctx)
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer finish()
		answer, err = Act[wire.BulkResult](ctx, c, http.MethodPost, Path("inbox", verb), bulk)
	}()
	for Sleep(running, time.Second) == nil {
		if left, err := c.Select(running, bulk.InboxFilter); err == nil {
			remaining(left.Entries)
		}
	}
	<-finished
	return answer, err
}
