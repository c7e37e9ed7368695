package surface

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMessagesAreFoundByTheirTrace(t *testing.T) {
	t.Parallel()
	config, erp := twoFlows(t)
	hub := hubtest.Start(t, config)
	const theirs = "4bf92f3577b34da6a3ce929d0e0e4736"
	parent := func(trace string) string { return "00-" + trace + "-00f067aa0ba902b7-01" }
	own := hub.Send("orders", `{"id": 1}`)
	ours := hub.AwaitState(own, domain.Completed).TraceID
	if sent := erp.Calls()[0].Header.Get("Traceparent"); !strings.Contains(sent, ours) {
		t.Errorf("the call has %s, and the message %s", sent, ours)
	}
	calledBack := hub.Send("orders", `{"id": 2}`, "Traceparent", parent(ours))
	order := hub.Send("orders", `{"id": 3}`, "Traceparent", parent(theirs))
	hub.Send("orders", `{"id": 4}`, "Traceparent", "00-"+theirs+"-not-valid")
	parked := hub.Send("receipts", `{"id": 2, "till": "a"}`, "Traceparent", parent(theirs))
	hubtest.AwaitItem(hub, "/v1/messages", func(m wire.Message) bool { return m.Number == parked })
	hub.AwaitCompleted("orders", 4)

	for query, want := range map[string][]domain.Number{
		ours:                      {own, calledBack},
		theirs:                    {order, parked},
		strings.ToUpper(theirs):   {order, parked},
		parent(theirs):            {order, parked},
		theirs + "&flow=orders":   {order},
		theirs + "&state=pending": {parked},
		ours + "&flow=receipts":   nil,
		fmt.Sprintf("%032x", own): nil, // the right number, with another seed
	} {
		var found []domain.Number
		for cursor := new(""); cursor != nil; {
			path := "/v1/messages?limit=1&trace_id=" + query + "&cursor=" + *cursor
			page := hubtest.Decode[wire.List[wire.Message]](t, hub.Do(http.MethodGet, path, ""), http.StatusOK)
			for _, m := range page.Items {
				found = append(found, m.Number)
			}
			cursor = page.Next
		}
		if !slices.Equal(found, want) {
			t.Errorf("%s finds %v, want %v", query, found, want)
		}
	}
	hubtest.Decode[wire.Problem](t, hub.Do(http.MethodGet, "/v1/messages?trace_id=4bf9", ""), http.StatusBadRequest)
	if table := succeed(t, "messages", "--hub", hub.URL(), "--trace-id", ours); strings.Count(table, "orders") != 2 {
		t.Errorf("the command printed:\n%s", table)
	}
}
