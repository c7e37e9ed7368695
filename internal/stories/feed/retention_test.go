package feed

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/outbox/audit"
)

func TestABodyErasedDuringAnOutageIsNotDelivered(t *testing.T) {
	t.Parallel()
	sink := newReceiver(t, http.StatusServiceUnavailable)
	hub := hubtest.Start(t, subscribed(twoFlows(t), sink.URL)+"  documents: {backend: sink, types: [message.accepted], bodies: true}\n")
	number := hub.Send("returns", `{"id": 1, "name": "confidential"}`)
	hub.AwaitCompleted("returns", 1)
	if first := sink.AwaitCalls(1)[0]; !strings.Contains(first.Body, "confidential") {
		t.Fatalf("the first attempt lacks the document: %s", first.Body)
	}
	hub.Act(hubtest.MessagePath(number, "/erase"), "")
	underWay := len(sink.Calls()) // the next call may have been made ready before the erasure
	if later := sink.AwaitCalls(underWay + 2)[underWay+1]; strings.Contains(later.Body, "confidential") {
		t.Errorf("a later attempt holds the document: %s", later.Body)
	}
}

func TestABlockedSubscriptionKeepsNothingThatIsErased(t *testing.T) {
	t.Parallel()
	sink := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		hubtest.Reply(w, http.StatusBadRequest, strings.Join(regexp.MustCompile(`confidential \w+`).FindAllString(call.Body, -1), ", "))
	})
	config := strings.Replace(twoFlows(t), "returns: {", "returns: {keep_headers: [X-Buyer], ", 1)
	hub := hubtest.Start(t, subscribed(config, sink.URL)+"  documents: {backend: sink, types: [message.accepted], bodies: true}\n")
	number := hub.Send("returns", `{"id": 1, "name": "confidential document"}`, "X-Buyer", "confidential header")
	hub.AwaitCompleted("returns", 1)
	hubtest.WantText(t, awaitState(hub, "documents", wire.SubscriptionRetrying, "400").Cause, "confidential document", "confidential header")

	hub.Act(hubtest.MessagePath(number, "/erase"), "")
	if cause := awaitState(hub, "documents", wire.SubscriptionRetrying, "400").Cause; strings.Contains(cause, "confidential") {
		t.Errorf("the refusal still quotes the message: %s", cause)
	}
	underWay := len(sink.Calls())
	if later := sink.AwaitCalls(underWay + 2)[underWay+1]; strings.Contains(later.Body, "confidential") {
		t.Errorf("a later attempt holds content: %s", later.Body)
	}
}

func TestNobodyPassesOverArchivedEventsUnawares(t *testing.T) {
	t.Parallel()
	sink := newReceiver(t, http.StatusBadRequest)
	without := subscribed(twoFlows(t), sink.URL)
	hub := hubtest.New(t, without+"  old: {backend: sink, path: /old}\n")
	hub.Database += "&millrace.partition_size=100"
	hub.Start()
	complete(hub, 1, 20)
	complete(hub, 21, 50)
	awaitState(hub, "old", wire.SubscriptionRetrying, "400")
	pool, err := outbox.Connect(t.Context(), hub.Database, 8)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	archives := func() (moved bool) {
		_, err := audit.Archive(t.Context(), pool, audit.Archiving{
			Before: time.Now().Add(time.Hour), Folder: hub.Folder, Moved: func(_, _ domain.Position, _ string) { moved = true },
		})
		if err != nil {
			t.Fatal(err)
		}
		return moved
	}
	if archives() {
		t.Fatal("events were archived before their subscription had them")
	}
	if !hub.Reload(without) {
		t.Fatal("the reload was refused")
	}
	hubtest.Eventually(t, "the first partition is archived", archives)

	sink.status.Store(http.StatusOK)
	if !hub.Reload(without + "  old: {backend: sink, path: /old}\n  new: {backend: sink, path: /new, batch: 100}\n") {
		t.Fatal("the reload was refused")
	}
	awaitState(hub, "old", wire.SubscriptionRetrying, "archived")
	awaitCaughtUp(hub, "new")
	kept := hubtest.List[wire.Event](hub, "/v1/events")
	wantEvents(t, "received", received(t, sink.Backend, "/new"), kept)
	wantEvents(t, "after the archive", hubtest.List[wire.Event](hub, "/v1/events?after=99"), kept)
	for _, path := range []string{"/v1/events?after=98", "/v1/events?message=5", "/v1/export?after=1"} {
		hubtest.Decode[wire.Problem](t, hub.Do(http.MethodGet, path, ""), http.StatusGone)
	}
	hubtest.Decode[wire.Problem](t, hub.Do(http.MethodGet, "/v1/events", "", "Accept", "text/event-stream", "Last-Event-ID", "7"), http.StatusGone)
}
