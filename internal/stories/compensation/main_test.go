// Package compensation_test checks that every effect of a failed message is undone or is in the inbox.
package compensation_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const (
	quick   = "retry: {attempts: 3, backoff: 5ms, max_backoff: 10ms}, suspend: {after: 3, wait: 20ms, max_wait: 40ms}"
	runbook = "Remove the document from the history tables."
)

// shop stores a tax document, which can be cancelled, and then an invoice, which cannot.
type shop struct {
	tax, erp                                string // addresses
	taxKeys, erpKeys, undoKeys, invoiceKeys string
}

func (s shop) start(t *testing.T) *hubtest.Hub {
	t.Helper()
	if s.taxKeys == "" {
		s.taxKeys = quick
	}
	return hubtest.Start(t, fmt.Sprintf(`
backends:
  tax: {url: %q, %s}
  erp: {url: %q, %s, %s}
flows:
  orders:
    steps:
      - name: tax
        backend: tax
        path: /calculate
        ok_if: .total != null
        compensate: {path: /cancel, body: '{document: $key}', runbook: %q, %s}
      - {name: invoice, backend: erp, path: /invoices, body: '{tax: $steps.tax.total}', %s}
      - {name: mail, backend: erp, path: /mail, body: '$steps.invoice'}
  pings:
    steps: [{name: ping, backend: erp, path: /ping}]
`, s.tax, s.taxKeys, s.erp, quick, s.erpKeys, runbook, s.undoKeys, s.invoiceKeys))
}

// switchboard is a backend whose answer for each path the test can change. It accepts whatever has none.
type switchboard struct {
	*hubtest.Backend
	answers sync.Map
}

func newSwitchboard(t *testing.T) *switchboard {
	s := new(switchboard)
	s.Backend = hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		if answer, ok := s.answers.Load(call.Path); ok {
			answer.(hubtest.Answer)(w, r, call)
			return
		}
		hubtest.Reply(w, http.StatusOK, fmt.Sprintf(`{"from":%q}`, call.Path))
	})
	return s
}

func (s *switchboard) on(path string, answer hubtest.Answer) { s.answers.Store(path, answer) }
func (s *switchboard) mend(path string)                      { s.answers.Delete(path) }

func (s *switchboard) callsTo(path string) (calls []hubtest.Call) {
	for _, call := range s.Calls() {
		if call.Path == path {
			calls = append(calls, call)
		}
	}
	return calls
}

func (s *switchboard) awaitCallTo(t *testing.T, path string) {
	t.Helper()
	hubtest.Eventually(t, path+" is called", func() bool { return len(s.callsTo(path)) > 0 })
}

func status(code int) hubtest.Answer {
	return func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		hubtest.Reply(w, code, `{"error":"the period is closed"}`)
	}
}

// fourSteps runs the steps a to d. Each is undone at /undo/NAME, and is skipped if the message has its name.
func fourSteps(t *testing.T) (*hubtest.Hub, *switchboard) {
	t.Helper()
	erp := newSwitchboard(t)
	config := fmt.Sprintf("backends:\n  erp: {url: %q, %s}\nflows:\n  orders:\n    group: '1'\n    steps:\n", erp.URL, quick)
	for _, name := range "abcd" {
		config += fmt.Sprintf("      - {name: %[1]c, backend: erp, path: /%[1]c, when: '.%[1]c == null', "+
			"compensate: {path: /undo/%[1]c, body: '{key: $key, reply: $steps.%[1]c}'}}\n", name)
	}
	return hubtest.Start(t, config), erp
}

func act(hub *hubtest.Hub, number domain.Number, action, body string) string {
	return hub.Act(hubtest.MessagePath(number, action), body).Detail
}
