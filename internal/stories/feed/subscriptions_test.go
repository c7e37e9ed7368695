package feed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// receiver answers with the status that it is set to.
type receiver struct {
	*hubtest.Backend
	status atomic.Int32
}

func newReceiver(t *testing.T, status int32) *receiver {
	r := new(receiver)
	r.status.Store(status)
	r.Backend = hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		hubtest.Reply(w, int(r.status.Load()), `{"says": "no such ledger"}`)
	})
	return r
}

// subscribed adds the backend sink, and the key under which subscriptions follow, to a configuration.
func subscribed(config, url string) string {
	return config + fmt.Sprintf(`  sink:
    url: %q
    headers: {Authorization: Bearer for-sink}
    retry: {attempts: 2, backoff: 5ms, max_backoff: 20ms}
    suspend: {after: 2, wait: 5ms, max_wait: 20ms}
subscriptions:
`, url)
}

// exported is an event as exports and deliveries hold it.
type exported struct {
	wire.Event
	Body       string `json:"body"`
	BodyBase64 []byte `json:"body_base64"`
}

func unwrap(t *testing.T, e *event.Event) (inner exported) {
	t.Helper()
	if err := e.Validate(); err != nil {
		t.Fatalf("%v: %s", err, e)
	}
	if err := e.DataAs(&inner); err != nil || e.Type() != "millrace."+string(inner.Type) {
		t.Fatalf("%v: %s", err, e)
	}
	return inner
}

// carried reads a call as a receiver built on the official SDK would.
func carried(t *testing.T, call hubtest.Call) (events []exported) {
	t.Helper()
	request := httptest.NewRequest(call.Method, "/", strings.NewReader(call.Body))
	request.Header = call.Header
	if !cehttp.IsHTTPBatch(call.Header) {
		one, err := cehttp.NewEventFromHTTPRequest(request)
		if err != nil {
			t.Fatalf("%v: %s", err, call.Body)
		}
		return []exported{unwrap(t, one)}
	}
	batch, err := cehttp.NewEventsFromHTTPRequest(request)
	if err != nil {
		t.Fatalf("%v: %s", err, call.Body)
	}
	for i := range batch {
		events = append(events, unwrap(t, &batch[i]))
	}
	return events
}

// received lists what came to a path, less the calls that repeat the one before in key and bytes.
func received(t *testing.T, backend *hubtest.Backend, path string) (events []wire.Event) {
	t.Helper()
	calls := slices.DeleteFunc(backend.Calls(), func(call hubtest.Call) bool { return call.Path != path })
	keys := map[string]bool{}
	for _, call := range slices.CompactFunc(calls, func(a, b hubtest.Call) bool { return a.Key() == b.Key() && a.Body == b.Body }) {
		if keys[call.Key()] || call.Key() == "" || call.Header.Get("Authorization") != "Bearer for-sink" {
			t.Errorf("a call reuses a key, or lacks a header: %v", call.Header)
		}
		keys[call.Key()] = true
		for _, e := range carried(t, call) {
			events = append(events, e.Event)
		}
	}
	return events
}

func awaitState(hub *hubtest.Hub, name string, state wire.SubscriptionState, cause string) wire.Subscription {
	return hubtest.AwaitItem(hub, "/v1/subscriptions", func(s wire.Subscription) bool {
		return s.Name == name && s.State == state && strings.Contains(s.Cause, cause)
	})
}

func awaitCaughtUp(hub *hubtest.Hub, name string) {
	hubtest.AwaitItem(hub, "/v1/subscriptions", func(s wire.Subscription) bool {
		return s.Name == name && s.State == "active" && s.Behind == 0 && s.Cause == ""
	})
}

func TestChosenEventsArriveInOrder(t *testing.T) {
	t.Parallel()
	sink := newReceiver(t, http.StatusOK)
	base := twoFlows(t)
	hub := hubtest.Start(t, base)
	complete(hub, 1, 10)
	head := len(hubtest.List[wire.Event](hub, "/v1/events"))
	config := subscribed(base, sink.URL) + `
  all: {backend: sink, path: /all, batch: 7}
  late: {backend: sink, path: /late, from: now, types: [message.*], flows: [orders]}
  documents: {backend: sink, path: /documents, types: [message.accepted], flows: [returns], bodies: true}
`
	if !hub.Reload(config) {
		t.Fatal("the reload was refused")
	}
	const document = "{ \"id\": 1,\r\n \"amount\": 1.10 }"
	hub.Send("returns", document)
	hub.AwaitCompleted("returns", 1)
	complete(hub, 11, 15)
	awaitCaughtUp(hub, "late")

	// One that leaves the configuration and comes back misses nothing.
	if !hub.Reload(strings.Replace(config, "  late:", "  #", 1)) {
		t.Fatal("the reload was refused")
	}
	complete(hub, 16, 18)
	if !hub.Reload(config) {
		t.Fatal("the reload was refused")
	}
	for name, query := range map[string]string{
		"all": "", "late": fmt.Sprint("?type=message.*&flow=orders&after=", head), "documents": "?type=message.accepted&flow=returns",
	} {
		awaitCaughtUp(hub, name)
		wantEvents(t, name, received(t, sink.Backend, "/"+name), hubtest.List[wire.Event](hub, "/v1/events"+query))
	}
	for _, call := range sink.Calls() {
		events := carried(t, call)
		for _, e := range events {
			if want := map[string]string{"/documents": document}[call.Path]; e.Body != want || len(events) > 7 {
				t.Errorf("%s got %d events, with the body %q", call.Path, len(events), e.Body)
			}
		}
	}
}

func TestABatchCutOffByAKillIsRepeatedAsItWas(t *testing.T) {
	t.Parallel()
	var hang atomic.Bool
	sink := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		if hang.Load() {
			<-r.Context().Done()
		}
	})
	hub := hubtest.Start(t, subscribed(twoFlows(t), sink.URL)+"  ended: {backend: sink, path: /ended, types: [message.completed], batch: 50}\n")
	complete(hub, 1, 4)
	awaitCaughtUp(hub, "ended")
	before := len(sink.Calls())
	hang.Store(true)
	complete(hub, 5, 5)
	cut := sink.AwaitCalls(before + 1)[before]
	complete(hub, 6, 12)
	hub.Kill()
	hang.Store(false)
	hub.Start()
	awaitCaughtUp(hub, "ended")
	if again := sink.Calls()[before+1]; again.Key() != cut.Key() || again.Body != cut.Body {
		t.Errorf("before the kill: %s %s\nafter it: %s %s", cut.Key(), cut.Body, again.Key(), again.Body)
	}
	wantEvents(t, "received", received(t, sink, "/ended"), hubtest.List[wire.Event](hub, "/v1/events?type=message.completed"))
}

func TestRefusalsAndOutagesSkipNothingAndAppendNothing(t *testing.T) {
	t.Parallel()
	sink := newReceiver(t, http.StatusUnprocessableEntity)
	hub := hubtest.Start(t, subscribed(twoFlows(t), sink.URL)+"  all: {backend: sink, path: /all}\n")
	complete(hub, 1, 5)
	log := hubtest.List[wire.Event](hub, "/v1/events")
	for _, status := range []int32{http.StatusUnprocessableEntity, http.StatusServiceUnavailable, http.StatusUnauthorized} {
		sink.status.Store(status)
		sink.AwaitCalls(len(sink.Calls()) + 4) // more than the backend's attempts
		s := awaitState(hub, "all", wire.SubscriptionRetrying, fmt.Sprint(status))
		if s.Position != 0 || s.Behind != int64(len(log)) || !strings.Contains(s.Cause, "no such ledger") || s.Fix == "" {
			t.Errorf("after a %d: %+v", status, s)
		}
	}
	sink.status.Store(http.StatusNoContent)
	awaitCaughtUp(hub, "all")
	wantEvents(t, "received", received(t, sink.Backend, "/all"), log)
	wantEvents(t, "the log afterwards", hubtest.List[wire.Event](hub, "/v1/events"), log)
}

func TestStuckSubscriptionsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	sink := newReceiver(t, http.StatusOK)
	down := hubtest.NewBackend(t, func(http.ResponseWriter, *http.Request, hubtest.Call) { panic(http.ErrAbortHandler) })
	config := subscribed(twoFlows(t)+fmt.Sprintf("  down: {url: %q}\n", down.URL), sink.URL) + "  all: {backend: sink, path: /all}\n"
	for i := range 12 { // more than the duties have connections
		config += fmt.Sprintf("  stuck%d: {backend: down}\n", i)
	}
	hub := hubtest.Start(t, config)
	awaitState(hub, "stuck11", wire.SubscriptionRetrying, "Event 1 ")
	for id := 1; id <= 3; id++ {
		complete(hub, id, id)
		awaitCaughtUp(hub, "all")
	}
	wantEvents(t, "received", received(t, sink.Backend, "/all"), hubtest.List[wire.Event](hub, "/v1/events"))
	hub.Stop()
}

func TestASuspendedOrHaltedBackendGetsNoEvents(t *testing.T) {
	t.Parallel()
	for _, state := range []wire.SubscriptionState{"suspended", "halted"} {
		t.Run(string(state), func(t *testing.T) {
			t.Parallel()
			sink, witness := newReceiver(t, http.StatusUnauthorized), newReceiver(t, http.StatusOK)
			base := strings.Replace(twoFlows(t), "flows:\n", "flows:\n  direct: {steps: [{name: call, backend: sink, path: /direct}]}\n", 1)
			hub := hubtest.Start(t, subscribed(base+fmt.Sprintf("  witness: {url: %q}\n", witness.URL), sink.URL)+`
  held: {backend: sink, path: /held, flows: [orders]}
  free: {backend: witness, flows: [orders]}
`)
			if state == "halted" {
				hub.Send("direct", "{}")
			} else {
				hub.Act("/v1/backends/sink/suspend", "")
			}
			if s := awaitState(hub, "held", state, ""); s.Cause == "" {
				t.Errorf("no cause: %+v", s)
			}
			sink.status.Store(http.StatusOK)
			for id := 1; id <= 2; id++ {
				complete(hub, id, id)
				awaitCaughtUp(hub, "free")
			}
			if got := received(t, sink.Backend, "/held"); got != nil {
				t.Errorf("the backend got the events %v", positions(got))
			}
			hub.Act("/v1/backends/sink/resume", "")
			awaitCaughtUp(hub, "held")
			wantEvents(t, "received", received(t, sink.Backend, "/held"), hubtest.List[wire.Event](hub, "/v1/events?flow=orders"))
		})
	}
}

func TestASubscriptionProbesWhenNoMessageDoes(t *testing.T) {
	t.Parallel()
	sink := newReceiver(t, http.StatusServiceUnavailable)
	base := strings.Replace(twoFlows(t), "flows:\n", "flows:\n  direct: {steps: [{name: call, backend: sink, path: /direct}]}\n", 1)
	hub := hubtest.Start(t, subscribed(base, sink.URL)+"  pauses: {backend: sink, path: /pauses, types: [flow.paused]}\n")
	hub.Send("direct", "{}")
	awaitState(hub, "pauses", "suspended", "503")
	hub.Act("/v1/flows/direct/pause", "")
	sink.status.Store(http.StatusOK)
	awaitCaughtUp(hub, "pauses")
	wantEvents(t, "received", received(t, sink.Backend, "/pauses"), hubtest.List[wire.Event](hub, "/v1/events?type=flow.paused"))
}
