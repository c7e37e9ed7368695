package hubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/wire"
)

// AwaitEntry returns a message's inbox entry once it has one, which must be of the kind given.
func (h *Hub) AwaitEntry(number domain.Number, kind domain.Kind) wire.Entry {
	h.t.Helper()
	entry := *h.AwaitState(number, domain.Failed).Entry
	if entry.Kind != kind {
		h.t.Fatalf("message %d has the entry %+v, want one of kind %s", number, entry, kind)
	}
	h.t.Logf("%s: %s | %s", entry.Kind, entry.Cause, entry.Fix)
	return entry
}

// AwaitBackend returns a backend once it is in a state.
func (h *Hub) AwaitBackend(name string, state domain.BackendState) wire.Backend {
	h.t.Helper()
	backend := AwaitItem(h, "/v1/backends", func(b wire.Backend) bool { return b.Name == name && b.State == state })
	h.t.Logf("%s: %s | %s", state, backend.Cause, backend.Fix)
	return backend
}

// AwaitReason returns what a message is waiting for, once that has the reason given.
func (h *Hub) AwaitReason(number domain.Number, reason domain.WaitReason) (waiting *domain.Waiting) {
	h.t.Helper()
	Eventually(h.t, fmt.Sprintf("message %d waits for the reason %s", number, reason), func() bool {
		waiting = h.AwaitState(number, domain.Pending).WaitingFor
		return waiting.Reason == reason
	})
	h.t.Logf("%s: %s", reason, waiting.Detail)
	return waiting
}

// EventsOf lists the log's events of one type.
func (h *Hub) EventsOf(eventType domain.EventType) []wire.Event {
	h.t.Helper()
	return List[wire.Event](h, "/v1/events?type="+string(eventType))
}

// AwaitEvents returns once the log has at least so many events of one type.
func (h *Hub) AwaitEvents(eventType domain.EventType, count int) {
	h.t.Helper()
	Eventually(h.t, fmt.Sprintf("the log has %d of %s", count, eventType), func() bool { return len(h.EventsOf(eventType)) >= count })
}

// WantNoEvents fails the test if the log has an event of one of these types.
func (h *Hub) WantNoEvents(eventTypes ...domain.EventType) {
	h.t.Helper()
	for _, eventType := range eventTypes {
		if events := h.EventsOf(eventType); len(events) > 0 {
			h.t.Fatalf("the log has %d of %s, want none; the first: %s", len(events), eventType, events[0].Data)
		}
	}
}

// Refused posts an action that must be refused with a status, and returns the problem's detail.
func (h *Hub) Refused(path, body string, status int) string {
	h.t.Helper()
	detail := Decode[wire.Problem](h.t, h.Do(http.MethodPost, path, body), status).Detail
	h.t.Logf("%d: %s", status, detail)
	return detail
}

// WantPaths fails the test unless the backend's calls so far had these paths, and returns the calls.
func (b *Backend) WantPaths(paths ...string) []Call {
	b.t.Helper()
	calls := b.Calls()
	var got []string
	for _, call := range calls {
		got = append(got, call.Path)
	}
	if !slices.Equal(got, paths) {
		b.t.Fatalf("the backend had the calls %q, want %q", got, paths)
	}
	return calls
}

// WantText fails the test unless a text holds every one of the parts.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q does not say %q", text, part)
		}
	}
}
