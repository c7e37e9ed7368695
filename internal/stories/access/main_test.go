// Package access tests who may look and act, and what the lists show them.
package access

import (
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// twoFlows has a backend that refuses any document with the word "bad".
func twoFlows(t *testing.T) string {
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "bad") {
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error": "no such product"}`)
			return
		}
		hubtest.Reply(w, http.StatusOK, "{}")
	})
	return `
backends: {erp: {url: ` + erp.URL + `}, bank: {url: ` + erp.URL + `}}
flows:
  orders: {id: .id, group: .group, steps: [{name: deliver, backend: erp}]}
  payroll: {id: .id, group: .group, steps: [{name: pay, backend: bank}]}
`
}

func wantStatus(t *testing.T, what string, response hubtest.Response, want int) {
	t.Helper()
	if response.Status != want || (want >= 400 && response.Header.Get("Content-Type") != "application/problem+json") {
		t.Errorf("%s: %d %s, want %d", what, response.Status, response.Body, want)
	}
}
