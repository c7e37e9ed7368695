package order

import (
	"net/http"
	"testing"

	"millrace/internal/hubtest"
)

func TestAFlowFullOfParkedMessagesStillTakesTheMissingNumber(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, `
backends: {erp: {url: "`+erp.URL+`"}}
flows:
  orders: {id: .n, group: .g, capacity: 2, order: {by: .n, mode: sequence}, steps: [{name: erp, backend: erp}]}
`)
	parked := hub.SendAll("orders", `{"g":"a","n":2}`, `{"g":"a","n":3}`)
	for _, other := range []string{`{"g":"a","n":4}`, `{"g":"b","n":1}`} {
		if response := hub.Post("orders", other); response.Status != http.StatusTooManyRequests {
			t.Fatalf("%s got %d in a full flow, want 429", other, response.Status)
		}
	}
	hubtest.Eventually(t, "both are parked", func() bool { return len(hub.Message(parked[1].Number).Events) == 2 })
	hub.Send("orders", `{"g":"a","n":1}`)
	hub.AwaitCompleted("orders", 3)
}
