// Package recovery tests what survives a crash, and how one hub takes over from another.
package recovery

import (
	"net/http"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

func ordersTo(erp *hubtest.Backend) string {
	return `
backends: {erp: {url: ` + erp.URL + `, timeout: 10m}}
flows:
  orders:
    id: .n
    order: {by: .n, mode: sequence}
    steps: [{name: deliver, backend: erp}]
`
}

// wholeLog reads every event, and checks that positions have no holes and that time never runs backwards.
func wholeLog(t *testing.T, hub *hubtest.Hub) []wire.Event {
	t.Helper()
	events := hubtest.List[wire.Event](hub, "/v1/events")
	for i, event := range events {
		if int(event.Position) != i+1 || (i > 0 && event.Time.Before(events[i-1].Time)) {
			t.Fatalf("event %d of the log is %+v", i+1, event)
		}
	}
	return events
}

func isReady(hub *hubtest.Hub) bool {
	return hub.Do(http.MethodGet, "/readyz", "").Status == http.StatusOK
}
