package formats

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const shipStep = `{name: ship, backend: {choose: .to, among: [north, south]}, path: /ship, compensate: {path: /recall}`

func warehouses(north, south *hubtest.Backend, steps string) string {
	return fmt.Sprintf(`
pools: {default: {workers: 4}}
backends:
  north: {url: %s, suspend: {after: 1, wait: 50ms, max_wait: 50ms}}
  south: {url: %s}
flows: {orders: {steps: [%s]}}
`, north.URL, south.URL, steps)
}

func TestOneChosenBackendsOutageHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	var back atomic.Bool
	north := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		if !back.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	south := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, warehouses(north, south, shipStep+"}"))
	waiting := hub.SendAll("orders", strings.Repeat(`{"to": "north"}`+"\n", 20))[19].Number
	hub.AwaitBackend("north", domain.BackendIsSuspended)
	hub.AwaitState(hub.Send("orders", `{"to": "south"}`), domain.Completed)
	hubtest.AwaitItem(hub, "/v1/backends", func(b wire.Backend) bool { return b.Name == "north" && b.Waiting == 20 })

	without := fmt.Sprintf("backends: {south: {url: %s}}\nflows: {orders: {steps: [{name: ship, backend: south}]}}", south.URL)
	if hub.Reload(without) {
		t.Error("the hub gave up a backend that messages wait for")
	}
	// The choice stands, whatever the flow would choose now.
	if !hub.Reload(warehouses(north, south, strings.Replace(shipStep, ".to", `'"south"'`, 1)+"}")) {
		t.Fatal("the hub refused another choice")
	}
	hub.Kill()
	hub.Start()
	hubtest.WantText(t, hub.AwaitReason(waiting, domain.WaitBackend).Detail, "north")
	back.Store(true)
	hub.AwaitCompleted("orders", 21)
	south.WantPaths("/ship")
	if routed := hub.EventsOf("step.routed"); len(routed) != 21 {
		t.Errorf("21 messages were routed %d times", len(routed))
	}
}

func TestAChosenBackendThatHangsKeepsToItsLimit(t *testing.T) {
	t.Parallel()
	north := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) { <-r.Context().Done() })
	south := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, strings.Replace(warehouses(north, south, shipStep+"}"), "suspend:", "max_calls: 2, suspend:", 1))
	hub.SendAll("orders", strings.Repeat(`{"to": "north"}`+"\n", 10))
	north.AwaitCalls(2)
	hub.AwaitState(hub.Send("orders", `{"to": "south"}`), domain.Completed)
	north.WantPaths("/ship", "/ship")
}

func TestAStepIsUndoneWhereItWentAndChosenAfreshOnRetry(t *testing.T) {
	t.Parallel()
	north, south := hubtest.NewBackend(t, nil), hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, warehouses(north, south, shipStep+`, when: '.to != "nowhere"'}, {name: bill, backend: north, path: /bill, body: .price + 1}`))
	number := hub.Send("orders", `{"to": "south"}`)
	hub.AwaitEntry(number, domain.KindExpression)
	south.WantPaths("/ship", "/recall")

	hub.Act(hubtest.MessagePath(number, "/retry"), `{"body": {"to": "west", "price": 1}}`)
	hubtest.WantText(t, hub.AwaitEntry(number, domain.KindExpression).Cause, `"west", which is not among north, south`)
	hub.Act(hubtest.MessagePath(number, "/retry"), `{"body": {"to": "north", "price": 1}}`)
	hub.AwaitState(number, domain.Completed)
	hub.Kill()
	hub.Start()
	hub.Act(hubtest.MessagePath(number, "/cancel"), "")
	hub.AwaitState(number, domain.Cancelled)
	hub.AwaitState(hub.Send("orders", `{"to": "nowhere", "price": 1}`), domain.Completed)
	north.WantPaths("/ship", "/bill", "/recall", "/bill")
	south.WantPaths("/ship", "/recall")
	hubtest.WantText(t, run(t, hub, 0, "explain", fmt.Sprint(number), "--hub", hub.URL()), "step ship goes to backend south", "step ship goes to backend north")
}

func TestBatchesAndChunksGoToTheChosenBackend(t *testing.T) {
	t.Parallel()
	north, south := hubtest.NewBackend(t, nil), hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, warehouses(north, south,
		shipStep+`, for_each: {items: '.lines[]', size: 1}}, {name: bill, backend: {choose: .to, among: [north, south]}, batch: {size: 2, wait: 1h, body: 'map(.body.to)'}}`))
	hub.SendAll("orders", `{"to": "north", "lines": [1, 2]}`, `{"to": "south", "lines": [3]}`, `{"to": "north", "lines": []}`, `{"to": "south", "lines": [4]}`)
	hub.AwaitCompleted("orders", 4)
	wantBodies(t, north, "[1]", "[2]", `["north","north"]`)
	wantBodies(t, south, "[3]", "[4]", `["south","south"]`)
}
