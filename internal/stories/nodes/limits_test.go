package nodes

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestLimitsOnWhatRunsAtOnceHoldAcrossTheHub(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		backend, flow string
		limit         int
	}{
		"max_calls":                 {"max_calls: 4", "", 4},
		"max_groups":                {"", "max_groups: 5", 5},
		"fewer calls than of nodes": {"max_calls: 1", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var (
				mu            sync.Mutex
				running, most int
			)
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
				mu.Lock()
				running++
				most = max(most, running)
				mu.Unlock()
				time.Sleep(time.Duration(c.limit) * 10 * time.Millisecond) // so that calls overlap if they may
				mu.Lock()
				running--
				mu.Unlock()
				hubtest.Reply(w, http.StatusOK, "{}")
			})
			config := ordersTo(erp, c.backend, c.flow)
			nodes := hubtest.StartNodes(t, config, 2)
			for n := range 5 {
				nodes[n%2].SendAll("orders", orders(40, n+1)...)
			}
			nodes[0].Beside(config).Start()
			nodes[0].Stop()
			nodes[1].AwaitCompleted("orders", 200)
			wantEachOnceInOrder(t, erp, 40, 5)
			mu.Lock()
			defer mu.Unlock()
			if most != c.limit {
				t.Errorf("at most %d calls ran at once, under a limit of %d", most, c.limit)
			}
		})
	}
}

func TestARateHoldsAcrossTheHub(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	nodes := hubtest.StartNodes(t, ordersTo(erp, "rate: 20/s", ""), 3)
	began := time.Now()
	nodes[0].SendAll("orders", orders(61, 1)...)
	erp.AwaitCalls(61)
	if took := time.Since(began); took < 2800*time.Millisecond { // a slow machine only makes it longer
		t.Errorf("61 calls took %s", took)
	}
}

func TestCapacityHoldsAcrossTheHub(t *testing.T) {
	t.Parallel()
	nodes := hubtest.StartNodes(t, ordersTo(hubtest.NewBackend(t, nil), "", "capacity: 20"), 2)
	nodes[1].Act("/v1/flows/orders/pause", "")
	hubtest.AwaitItem(nodes[0], "/v1/flows", func(f wire.Flow) bool { return f.Paused })
	sent := nodes[0].SendAll("orders", orders(20, 1)...)
	nodes[1].Message(sent[19].Number)
	if answer := nodes[1].Post("orders", order("more", 1)); answer.Status != http.StatusTooManyRequests {
		t.Errorf("a flow that another node has filled answers %d %s", answer.Status, answer.Body)
	}
}

func TestAnOutageThatOneNodeFindsHoldsForAll(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	down.Store(true)
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		if down.Load() {
			w.Header().Set("Retry-After", "3000")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	nodes := hubtest.StartNodes(t, ordersTo(erp, "", ""), 2)
	nodes[0].Send("orders", order(customerAt(nodes[0]), 1))
	hubtest.AwaitItem(nodes[1], "/v1/backends", func(b wire.Backend) bool { return b.State == domain.BackendIsSuspended })
	held := nodes[1].Send("orders", order(customerAt(nodes[1]), 1))
	hubtest.AwaitItem(nodes[0], "/v1/backends", func(b wire.Backend) bool { return b.Waiting == 2 })
	if waiting := nodes[1].Message(held).WaitingFor; waiting.Reason != domain.WaitBackend || len(erp.Calls()) != 1 {
		t.Errorf("the other node's message waits for %+v, after %d calls", waiting, len(erp.Calls()))
	}
	down.Store(false)
	nodes[1].Act("/v1/backends/erp/resume", "")
	nodes[0].AwaitCompleted("orders", 2)
}
