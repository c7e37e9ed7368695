package inbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func wantBulk(t *testing.T, hub *hubtest.Hub, path, body string, count int) {
	t.Helper()
	if got := hubtest.Decode[wire.BulkResult](t, hub.Do(http.MethodPost, path, body), http.StatusOK); got != (wire.BulkResult{Count: count}) {
		t.Fatalf("%s %s gave %+v, want a count of %d", path, body, got, count)
	}
}

func TestEntriesGroupByCauseAndAreRetriedByIt(t *testing.T) {
	t.Parallel()
	erp := newStrict(t)
	hub := hubtest.Start(t, ordersFlow(erp.URL, "on_failure: continue", "when: '.item > \"\"'"))
	lines := []string{`{"customer":"x","n":1,"item":7}`, `{"customer":"y","n":1,"item":8}`}
	for n := range 30 {
		lines = append(lines, order("ana", n, "bad"))
	}
	hub.SendAll("orders", lines...)
	hubtest.AwaitItem(hub, "/v1/flows", func(f wire.Flow) bool { return f.Failed == 32 })
	causes := hubtest.Decode[wire.List[wire.Cause]](t, hub.Do(http.MethodGet, "/v1/inbox/causes", ""), http.StatusOK).Items
	if len(causes) != 2 || causes[0].Count != 30 || causes[0].Kind != domain.KindRejected || causes[1].Count != 2 || causes[1].Fix == "" {
		t.Fatalf("the causes are %+v, want 30 refusals and 2 failed expressions", causes)
	}
	filter, err := json.Marshal(wire.Bulk{InboxFilter: wire.InboxFilter{Cause: causes[0].Cause}, Rate: 50})
	if err != nil {
		t.Fatal(err)
	}
	// They fail again while the action runs, and must not be taken twice.
	began := time.Now()
	wantBulk(t, hub, "/v1/inbox/retry", string(filter), 30)
	if took := time.Since(began); took < 500*time.Millisecond {
		t.Errorf("30 retries at 50 a second took %s", took)
	}
	hubtest.AwaitItem(hub, "/v1/flows", func(f wire.Flow) bool { return f.Failed == 32 })

	erp.lenient.Store(true)
	wantBulk(t, hub, "/v1/inbox/retry?flow=orders&backend=erp&kind=rejected", "", 30)
	hub.AwaitCompleted("orders", 30)
	for n, call := range erp.Calls()[60:] {
		if want := fmt.Sprint("/ana/", n); call.Path != want {
			t.Fatalf("retry %d is %s, want %s", n, call.Path, want)
		}
	}
	wantBulk(t, hub, "/v1/inbox/discard?group=x", "", 1)
	wantBulk(t, hub, "/v1/inbox/discard", "", 1)
}

func TestBulkActionsTakeDelicateKindsOnlyByName(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		status, _ := strconv.Atoi(path.Base(call.Path))
		w.WriteHeader(status)
	})
	hub := hubtest.Start(t, fmt.Sprintf(`
backends: {erp: {url: %q, retry: {attempts: 1}, suspend: {after: 100}}}
flows:
  orders:
    id: .id
    group: .id[:1]
    order: {by: .n, mode: sequence}
    steps:
      - {name: first, backend: erp, path: /200, compensate: {path: '/\(.undo // 200)'}}
      - {name: second, backend: erp, path: '/\(.status // 200)'}
`, erp.URL))
	hub.AwaitState(hub.Send("orders", `{"id":"a","n":1}`), domain.Completed)
	conflict := hubtest.Decode[wire.Problem](t, hub.Post("orders", `{"id":"a","n":2}`), http.StatusConflict).Messages[0].Number
	delicate := map[domain.Kind]domain.Number{
		domain.KindConflict: conflict,
		domain.KindLate:     hub.Send("orders", `{"id":"a2","n":1}`),
		domain.KindCleanup:  hub.Send("orders", `{"id":"b","n":1,"status":422,"undo":400}`),
		domain.KindInDoubt:  hub.Send("orders", `{"id":"c","n":1,"status":500}`),
	}
	for kind, number := range delicate {
		hub.AwaitEntry(number, kind)
	}
	hub.AwaitEntry(hub.Send("orders", `{"id":"d","n":1,"status":422}`), domain.KindRejected)
	hub.AwaitEntry(hub.Send("orders", `{"id":"e","n":1,"status":501}`), domain.KindExhausted)

	hubtest.WantText(t, hub.Refused("/v1/inbox/discard?kind=unknown", "", http.StatusBadRequest), "rejected")
	hubtest.WantText(t, hub.Refused("/v1/inbox/discard?flows=orders", "", http.StatusBadRequest), "flows")
	hub.Refused("/v1/inbox/discard?kind=gap", "", http.StatusUnprocessableEntity)
	wantBulk(t, hub, "/v1/inbox/discard?flow=orders", "", 2)
	wantBulk(t, hub, "/v1/inbox/retry", "", 0)
	for kind, number := range delicate {
		wantBulk(t, hub, "/v1/inbox/discard?kind="+string(kind), "", 1)
		hub.AwaitState(number, domain.Discarded)
	}
}
