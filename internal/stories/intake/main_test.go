// Package intake tests what senders see: identity, formats, refusals and limits.
package intake

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const (
	contentType = "Content-Type"
	jsonType    = "application/json"
	ndjsonType  = "application/x-ndjson"
	xmlType     = "application/xml"
)

// configOf gives every flow the backend erp, and the anchor *deliver for a step that passes the message on.
func configOf(erp *hubtest.Backend, flows string) string {
	return "x-deliver: &deliver [{name: deliver, backend: erp}]\nbackends: {erp: {url: " + erp.URL + "}}\nflows:\n" + flows
}

func start(t *testing.T, flows string) (*hubtest.Hub, *hubtest.Backend) {
	t.Helper()
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	return hubtest.Start(t, configOf(erp, flows)), erp
}

func wantBodies(t *testing.T, erp *hubtest.Backend, want ...string) {
	t.Helper()
	var got []string
	for _, call := range erp.AwaitCalls(len(want)) {
		got = append(got, call.Body)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the backend got %.300q, want %.300q", got, want)
	}
}

// receipts reads the answer to a request that was stored, with or without a conflict.
func receipts(t *testing.T, response hubtest.Response, want ...wire.Status) []wire.Receipt {
	t.Helper()
	status := http.StatusAccepted
	if slices.Contains(want, wire.Conflict) {
		status = http.StatusConflict
	}
	got := hubtest.Decode[wire.Sent](t, response, status).Messages
	if !slices.EqualFunc(got, want, func(r wire.Receipt, s wire.Status) bool { return r.Status == s }) {
		t.Fatalf("the answer is %v, want %v", got, want)
	}
	return got
}

func wantProblem(t *testing.T, response hubtest.Response, status int, mentions string) wire.Problem {
	t.Helper()
	problem := hubtest.Decode[wire.Problem](t, response, status)
	if response.Header.Get(contentType) != "application/problem+json" || problem.Status != status || !strings.Contains(problem.Detail, mentions) {
		t.Errorf("the answer is %s %s, want a problem that mentions %q", response.Header.Get(contentType), response.Body, mentions)
	}
	return problem
}

func eventsOf(hub *hubtest.Hub, eventType domain.EventType) []wire.Event {
	return hubtest.List[wire.Event](hub, "/v1/events?type="+string(eventType))
}

func wantAccepted(t *testing.T, hub *hubtest.Hub, want int) {
	t.Helper()
	if got := len(eventsOf(hub, "message.accepted")); got != want {
		t.Errorf("%d messages are stored, want %d", got, want)
	}
}

func lines(documents ...string) string { return strings.Join(documents, "\n") }
