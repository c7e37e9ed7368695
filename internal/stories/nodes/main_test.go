package nodes

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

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

// customerAt names a customer whose orders a node runs.
func customerAt(node *hubtest.Hub) string {
	shards := node.Listed().Shards
	for c := 0; ; c++ {
		if name := fmt.Sprint("c", c); slices.Contains(shards, domain.GroupKey{Flow: "orders", Name: name}.Shard()) {
			return name
		}
	}
}

// wantEachOnceInOrder holds that the backend got orders 1 to each of every customer, and nothing else.
func wantEachOnceInOrder(t *testing.T, erp *hubtest.Backend, customers, each int) {
	t.Helper()
	last := map[string]int{}
	for _, call := range erp.Calls() {
		var got struct {
			Customer string
			N        int
		}
		if err := json.Unmarshal([]byte(call.Body), &got); err != nil || got.N != last[got.Customer]+1 {
			t.Fatalf("after order %d, the backend got %s", last[got.Customer], call.Body)
		}
		last[got.Customer] = got.N
	}
	if calls := len(erp.Calls()); calls != customers*each {
		t.Errorf("the backend got %d orders, want %d", calls, customers*each)
	}
}

// wantVerified holds that the projections equal a replay of the log, whichever nodes wrote them.
func wantVerified(t *testing.T, node *hubtest.Hub) {
	t.Helper()
	if out, err := hubtest.Command(t, "verify", "--database", node.Database).CombinedOutput(); err != nil {
		t.Errorf("verify failed: %s", out)
	}
}
