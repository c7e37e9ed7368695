// Package surface tests what the hub says about itself, and how it meets its clients' connections.
package surface

import (
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// twoFlows has a backend that refuses any document with the word "bad".
func twoFlows(t *testing.T) (config string, erp *hubtest.Backend) {
	erp = hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "bad") {
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error": "no such product"}`)
			return
		}
		hubtest.Reply(w, http.StatusOK, `{"total": 1.10}`)
	})
	return `
backends: {erp: {url: ` + erp.URL + `}}
flows:
  orders: {id: .id, keep_headers: [traceparent], steps: [{name: deliver, backend: erp}]}
  receipts: {id: .id, group: .till, order: {by: .id, mode: sequence}, steps: [{name: deliver, backend: erp}]}
`, erp
}

func start(t *testing.T) *hubtest.Hub {
	config, _ := twoFlows(t)
	return hubtest.Start(t, config)
}

// succeed runs a command that must, and returns what it printed.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	outcome := hubtest.Run(t, hubtest.Command(t, args...))
	if outcome.ExitCode != 0 {
		t.Fatalf("%v: %+v", args, outcome)
	}
	return outcome.Stdout
}
