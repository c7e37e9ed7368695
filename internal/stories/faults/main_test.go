//go:build linux

// Package faults tests hubs whose database is pooled, failing over, full, silent or on another time.
package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lacking skips a test that this machine cannot run, but never in CI.
func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs", what)
	}
	t.Skip("this test needs", what)
}

// installed finds a file of a Debian package.
func installed(t *testing.T, pattern, debianPackage string) string {
	t.Helper()
	found, err := filepath.Glob(pattern)
	if must(t, err); len(found) == 0 {
		lacking(t, "the package "+debianPackage)
	}
	return found[len(found)-1]
}

// ordersTo is a configuration whose backend and flow take some more keys.
func ordersTo(erp *hubtest.Backend, backend, flow string) string {
	return fmt.Sprintf(`
backends:
  erp: {url: %q, %s}
flows:
  orders: {id: .n, group: .customer, steps: [{name: erp, backend: erp, compensate: {path: /undo}}], %s}
`, erp.URL, backend, flow)
}

func order(customer string, n int) string { return fmt.Sprintf(`{"customer":%q,"n":%d}`, customer, n) }

// orders are the nth of so many customers.
func orders(customers, n int) (lines []string) {
	for c := range customers {
		lines = append(lines, order(fmt.Sprint("c", c), n))
	}
	return lines
}

// customerAt names a customer whose orders a node runs, and who is not among those of [orders].
func customerAt(node *hubtest.Hub) string {
	shards := node.Listed().Shards
	for c := 0; ; c++ {
		if name := fmt.Sprint("own", c); slices.Contains(shards, domain.GroupKey{Flow: "orders", Name: name}.Shard()) {
			return name
		}
	}
}

// startOn runs a node with each database URL, and returns once they share the shards.
func startOn(t *testing.T, config string, urls ...string) (nodes []*hubtest.Hub) {
	t.Helper()
	for _, url := range urls {
		node := hubtest.New(t, config)
		node.Database = url
		node.Start()
		nodes = append(nodes, node)
	}
	hubtest.AwaitBalance(nodes...)
	return nodes
}

// awaitStatus repeats a request until it gets a status. Until then, only the other one given is allowed.
func awaitStatus(t *testing.T, node *hubtest.Hub, method, path, body string, want, meanwhile int) (response hubtest.Response) {
	t.Helper()
	hubtest.Eventually(t, fmt.Sprintf("%s %s answers %d", method, path, want), func() bool {
		if response = node.Do(method, path, body); response.Status != want && response.Status != meanwhile {
			t.Fatalf("%s %s answers %d %s", method, path, response.Status, response.Body)
		}
		return response.Status == want
	})
	return response
}

// sendThrough sends an order as a sender would while the database comes back, and waits until the node sees it completed.
func sendThrough(t *testing.T, node *hubtest.Hub, order string) {
	t.Helper()
	hubtest.Eventually(t, order+" is completed", func() bool {
		answer := node.Post("orders", order, "Prefer", "wait=5")
		if !slices.Contains([]int{http.StatusOK, http.StatusAccepted, http.StatusServiceUnavailable}, answer.Status) {
			t.Fatalf("%s gets %d %s", order, answer.Status, answer.Body)
		}
		return answer.Status == http.StatusOK
	})
}

// awaitCompleted is [hubtest.Hub.AwaitCompleted] for a node that may still answer 503.
func awaitCompleted(t *testing.T, node *hubtest.Hub, count int) {
	t.Helper()
	hubtest.Eventually(t, fmt.Sprintf("%d orders are completed", count), func() bool {
		answer := awaitStatus(t, node, http.MethodGet, "/v1/flows", "", http.StatusOK, http.StatusServiceUnavailable)
		return hubtest.Decode[wire.List[wire.Flow]](t, answer, http.StatusOK).Items[0].Completed == int64(count)
	})
}

// wantDelivered holds that the backend got so many orders, each under one key, and that none was blamed for anything.
func wantDelivered(t *testing.T, node *hubtest.Hub, erp *hubtest.Backend, count int) {
	t.Helper()
	keys := map[string]string{}
	for _, call := range erp.Calls() {
		if key, seen := keys[call.Body]; seen && key != call.Key() {
			t.Errorf("%.40s came under two keys", call.Body)
		}
		keys[call.Body] = call.Key()
	}
	if len(keys) != count {
		t.Errorf("the backend got %d orders, want %d", len(keys), count)
	}
	for _, blame := range []string{"step.failed", "message.failed", "backend.suspended"} {
		answer := awaitStatus(t, node, http.MethodGet, "/v1/events?type="+blame, "", http.StatusOK, http.StatusServiceUnavailable)
		if events := hubtest.Decode[wire.List[wire.Event]](t, answer, http.StatusOK).Items; len(events) > 0 {
			t.Errorf("the log has %s %s", blame, events[0].Data)
		}
	}
	wantSuccess(t, "verify", "--database", node.Database)
}

func wantSuccess(t *testing.T, args ...string) {
	t.Helper()
	if out, err := hubtest.Command(t, args...).CombinedOutput(); err != nil {
		t.Errorf("%s failed: %s", args[0], out)
	}
}
