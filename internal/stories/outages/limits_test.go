package outages_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestPausedFlowTakesMessagesAndMakesNoCall(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
	hub.Act("/v1/flows/orders/pause", "")
	hub.Refused("/v1/flows/orders/pause", "", http.StatusConflict)
	receipts := hub.SendAll("orders", orders(5)...)
	hub.Reload(oneStep(erp.URL, quick, "method: PUT"))
	hub.Kill()
	hub.Start()
	hub.AwaitReason(receipts[0].Number, domain.WaitPaused)
	hubtest.AwaitItem(hub, "/v1/flows", func(f wire.Flow) bool { return f.Paused && f.Pending == 5 })
	erp.WantPaths()
	hub.Act("/v1/flows/orders/resume", "")
	hub.AwaitCompleted("orders", 5)
}

func TestMaxCalls(t *testing.T) {
	t.Parallel()
	var gauge hubtest.Gauge
	latch := hubtest.NewLatch()
	erp := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		defer gauge.Enter()()
		latch.Wait(r)
	})
	hub := hubtest.Start(t, oneStep(erp.URL, "max_calls: 3", ""))
	receipts := hub.SendAll("orders", orders(30)...)
	hubtest.Eventually(t, "three calls are out", func() bool { return gauge.Peak() >= 3 })
	hubtest.WantText(t, hub.AwaitReason(receipts[29].Number, domain.WaitBackend).Detail, "max_calls of 3")
	latch.Open()
	hub.AwaitCompleted("orders", 30)
	if gauge.Peak() != 3 {
		t.Errorf("there were %d calls at once, want 3", gauge.Peak())
	}
}

func TestRate(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, oneStep(erp.URL, "rate: 1/h", ""))
	receipts := hub.SendAll("orders", orders(22)...)
	hub.AwaitCompleted("orders", 1)
	hubtest.WantText(t, hub.AwaitReason(receipts[21].Number, domain.WaitBackend).Detail, "its rate")
	erp.WantPaths("/orders")

	began := time.Now()
	hub.Reload(oneStep(erp.URL, "rate: 40/s", ""))
	hub.AwaitCompleted("orders", 22)
	if took := time.Since(began); took < 490*time.Millisecond {
		t.Errorf("21 calls at 40 a second took %s", took)
	}
}

func TestHangingBackendLeavesRoomInASharedPool(t *testing.T) {
	t.Parallel()
	for _, workers := range []int{2, 16} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			t.Parallel()
			stuck := hubtest.NewBackend(t, hubtest.Hang)
			hub := hubtest.Start(t, fmt.Sprintf(`
pools: {default: {workers: %d}}
backends:
  stuck: {url: %q, timeout: 1h}
  erp: {url: %q}
flows:
  invoices: {steps: [{name: file, backend: stuck}]}
  orders: {steps: [{name: deliver, backend: erp}]}
`, workers, stuck.URL, hubtest.NewBackend(t, nil).URL))
			invoices := hub.SendAll("invoices", orders(50)...)
			stuck.AwaitCalls(workers / 2)
			hub.SendAll("orders", orders(50)...)
			hub.AwaitCompleted("orders", 50)
			hubtest.WantText(t, hub.AwaitReason(invoices[49].Number, domain.WaitPool).Detail, "other backends")
		})
	}
}
