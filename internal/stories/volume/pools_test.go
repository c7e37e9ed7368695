// Package volume_test checks pools, batches and chunks.
package volume_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const quick = "retry: {attempts: 3, backoff: 5ms, max_backoff: 10ms}, suspend: {after: 3, wait: 20ms, max_wait: 40ms}"

// numbered makes the messages {"n":0} and on.
func numbered(count int) (lines []string) {
	for n := range count {
		lines = append(lines, fmt.Sprintf(`{"n":%d}`, n))
	}
	return lines
}

func patch(t *testing.T, hub *hubtest.Hub, path, body string, status int) {
	t.Helper()
	t.Log(hubtest.Decode[struct{ Detail string }](t, hub.Do(http.MethodPatch, path, body), status).Detail)
}

func awaitPool(hub *hubtest.Hub, name string, passes func(wire.Pool) bool) wire.Pool {
	return hubtest.AwaitItem(hub, "/v1/pools", func(p wire.Pool) bool { return p.Name == name && passes(p) })
}

func stepOf(pool wire.Pool, flow string) wire.PoolStep {
	for _, step := range pool.Steps {
		if step.Flow == flow {
			return step
		}
	}
	return wire.PoolStep{}
}

func TestSlowAndFastFlowsShareAPool(t *testing.T) {
	t.Parallel()
	turns := make(chan struct{})
	erp := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, call hubtest.Call) {
		if call.Path == "/slow" {
			select {
			case <-turns:
			case <-r.Context().Done():
			}
		}
	})
	config := func(slowPool string) string {
		return fmt.Sprintf(`
pools: {default: {workers: 2}, slow: {workers: 1}}
backends: {erp: {url: %q, timeout: 1h}}
flows:
  invoices: {pool: %s, steps: [{name: file, backend: erp, path: /slow}]}
  orders: {steps: [{name: deliver, backend: erp, path: /fast}]}
`, erp.URL, slowPool)
	}
	hub := hubtest.Start(t, config("default"))
	hub.SendAll("invoices", numbered(20)...)
	erp.AwaitCalls(2)
	hub.SendAll("orders", numbered(3)...)
	pool := awaitPool(hub, "default", func(p wire.Pool) bool { return strings.HasPrefix(p.Diagnosis, "orders waits") })
	hubtest.WantText(t, pool.Diagnosis, "behind invoices in pool default: give invoices its own pool")
	if pool.Busy != 2 || pool.Queued != 21 || stepOf(pool, "orders").Queued != 3 {
		t.Errorf("the pool shows %+v", pool)
	}

	turns <- struct{}{} // the worker that this frees goes to the orders, not to the invoices that came first
	hub.AwaitCompleted("orders", 3)
	awaitPool(hub, "default", func(p wire.Pool) bool { return p.Busy == 2 && stepOf(p, "orders").Wait.Mean >= 100 })

	erp.AwaitCalls(6)
	turns <- struct{}{}
	erp.AwaitCalls(7)
	hub.Act("/v1/flows/invoices/pause", "")
	turns <- struct{}{}
	turns <- struct{}{}
	hub.Reload(config("slow"))
	hub.Act("/v1/flows/invoices/resume", "")
	awaitPool(hub, "slow", func(p wire.Pool) bool { return p.Busy == 1 && p.Queued == 15 })
	awaitPool(hub, "default", func(p wire.Pool) bool {
		hub.AwaitState(hub.Send("orders", "{}"), domain.Completed)
		return p.Diagnosis == "" && p.Queued == 0 && stepOf(p, "orders").Wait.P50 < 50
	})

	patch(t, hub, "/v1/pools/slow", `{"workers": 6}`, http.StatusOK)
	awaitPool(hub, "slow", func(p wire.Pool) bool { return p.Workers == 6 && p.Busy == 6 })
}

func TestTuningLastsUntilTheNextReload(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, hubtest.Hang)
	config := fmt.Sprintf(`
pools: {default: {workers: 8}}
backends: {erp: {url: %q, timeout: 1h}}
flows:
  orders: {group: .n, max_groups: 1, order: {by: .n, mode: window, window: 1h}, deadline: 3h, steps: &steps [{name: deliver, backend: erp}]}
  plain: {steps: *steps}
`, erp.URL)
	hub := hubtest.Start(t, config)
	wantBusy := func(busy, queued int) {
		t.Helper()
		awaitPool(hub, "default", func(p wire.Pool) bool { return p.Busy == busy && p.Queued == queued })
	}
	hub.AwaitReason(hub.SendAll("orders", numbered(20)...)[0].Number, domain.WaitWindow)
	patch(t, hub, "/v1/flows/orders", `{"window": "1ms"}`, http.StatusOK)
	wantBusy(1, 19)
	patch(t, hub, "/v1/flows/orders", `{"max_groups": 3}`, http.StatusOK)
	wantBusy(3, 17)
	patch(t, hub, "/v1/flows/orders", `{"max_groups": 0}`, http.StatusOK)
	wantBusy(8, 12)
	patch(t, hub, "/v1/pools/default", `{"workers": 11}`, http.StatusOK)
	wantBusy(11, 9)
	hub.Send("orders", `{"n":20}`)
	wantBusy(11, 10)
	hubtest.WantText(t, strings.Join(strings.Fields(string(hub.Do(http.MethodGet, "/v1/config", "").Body)), ""), `"workers":11`, `"window":"1ms"`)

	for _, body := range []string{`{}`, `{"window": "soon"}`, `{"window": "-1s"}`, `{"window": "2h"}`, `{"max_groups": -1}`} {
		patch(t, hub, "/v1/flows/orders", body, http.StatusUnprocessableEntity)
	}
	patch(t, hub, "/v1/flows/plain", `{"window": "1s"}`, http.StatusConflict)
	patch(t, hub, "/v1/pools/default", `{"workers": 0}`, http.StatusUnprocessableEntity)
	patch(t, hub, "/v1/pools/default", `{"workers": "many"}`, http.StatusBadRequest)
	patch(t, hub, "/v1/pools/slow", `{"workers": 1}`, http.StatusNotFound)

	hub.Reload(config)
	awaitPool(hub, "default", func(p wire.Pool) bool { return p.Workers == 8 })
	hub.AwaitReason(hub.Send("orders", `{"n":21}`), domain.WaitWindow)
}
