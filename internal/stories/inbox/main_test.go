// Package inbox_test checks what an operator sees of waiting and failed messages, and can do about them.
package inbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// strict is a backend that refuses orders for a "bad" item, until it is told to be lenient.
type strict struct {
	*hubtest.Backend
	lenient atomic.Bool
}

func newStrict(t *testing.T) *strict {
	s := new(strict)
	s.Backend = hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "bad") && !s.lenient.Load() {
			hubtest.Reply(w, http.StatusUnprocessableEntity, fmt.Sprintf(`{"error":"no such item","order":%s}`, call.Body))
		}
	})
	return s
}

func ordersFlow(url, flowKeys, stepKeys string) string {
	return fmt.Sprintf(`
backends: {erp: {url: %q}}
flows:
  orders: {id: .n, group: .customer, steps: [{name: deliver, backend: erp, path: '/\(.customer)/\(.n)', %s}], %s}
`, url, stepKeys, flowKeys)
}

func order(customer string, number int, item string) string {
	return fmt.Sprintf(`{"customer":%q,"n":%d,"item":%q}`, customer, number, item)
}
