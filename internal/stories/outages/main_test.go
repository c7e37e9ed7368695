// Package outages_test tells a backend's faults from its messages' faults.
package outages_test

import (
	"fmt"
	"net/http"
	"testing"

	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// quick makes the whole retry schedule, and the wait for a probe, a few milliseconds.
const quick = "retry: {attempts: 3, backoff: 5ms, max_backoff: 10ms}, suspend: {after: 3, wait: 20ms, max_wait: 40ms}"

// oneStep configures the flow orders, which calls the backend erp.
func oneStep(url, backendKeys, stepKeys string) string {
	return fmt.Sprintf(`
backends:
  erp: {url: %q, %s}
flows:
  orders:
    group: .customer
    steps:
      - {name: deliver, backend: erp, path: /orders, %s}
`, url, backendKeys, stepKeys)
}

func order(customer, number int) string {
	return fmt.Sprintf(`{"customer":%d,"number":%d}`, customer, number)
}

// orders makes one order for each of so many customers.
func orders(customers int) (lines []string) {
	for customer := range customers {
		lines = append(lines, order(customer, 1))
	}
	return lines
}

func accept(w http.ResponseWriter) { hubtest.Reply(w, http.StatusOK, "{}") }
