// Package callers_test checks what a sender that waits for its message is told.
package callers_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const quick = "retry: {attempts: 3, backoff: 5ms, max_backoff: 10ms}, suspend: {after: 3, wait: 20ms, max_wait: 40ms}"

var waiting = []string{"Prefer", "wait=80", "Idempotency-Key", "order-1"}

func checkout(t *testing.T, tax, erp, flowKeys string) *hubtest.Hub {
	t.Helper()
	return hubtest.Start(t, fmt.Sprintf(`
backends:
  tax: {url: %q, %s}
  erp: {url: %q, %[2]s}
flows:
  orders: {
    steps: [
      {name: tax, backend: tax, path: /calculate, compensate: {path: /cancel, body: '{document: $key}'}},
      {name: invoice, backend: erp, path: /invoices}],
    %[4]s}
`, tax, quick, erp, flowKeys))
}

// erpAnswering replies with whatever status is stored.
func erpAnswering(t *testing.T, first int64) (*hubtest.Backend, *atomic.Int64) {
	status := new(atomic.Int64)
	status.Store(first)
	return hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		hubtest.Reply(w, int(status.Load()), `{"invoice":19.90}`)
	}), status
}

func result(t *testing.T, hub *hubtest.Hub) wire.Sent {
	t.Helper()
	return hubtest.Decode[wire.Sent](t, hub.Post("orders", hubtest.Sale, waiting...), http.StatusOK)
}

func problem(t *testing.T, hub *hubtest.Hub, sale string, status int) wire.Problem {
	t.Helper()
	problem := hubtest.Decode[wire.Problem](t, hub.Post("orders", sale, waiting...), status)
	t.Logf("%d: %s", status, problem.Detail)
	return problem
}

func TestCallerDisappearsAfterTaxWasComputed(t *testing.T) {
	t.Parallel()
	for name, flowKeys := range map[string]string{"hold": "", "return": "on_failure: return, deadline: 1h"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			latch := hubtest.NewLatch()
			tax := hubtest.NewTaxEngine(t, nil)
			erp := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) { latch.Wait(r) })
			hub := checkout(t, tax.URL, erp.URL, "result: '{icms: $steps.tax.totals.icms}', "+flowKeys)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, hub.URL()+"/v1/flows/orders/messages", strings.NewReader(hubtest.Sale))
			if err != nil {
				t.Fatal(err)
			}
			request.Header = http.Header{"Content-Type": {"application/json"}, waiting[0]: {waiting[1]}, waiting[2]: {waiting[3]}}
			left := make(chan struct{})
			go func() {
				defer close(left)
				if response, err := http.DefaultClient.Do(request); err == nil {
					response.Body.Close()
					t.Errorf("the caller was answered %s before the flow had ended", response.Status)
				}
			}()
			erp.AwaitCalls(1)
			leave()
			<-left
			latch.Open()
			hub.AwaitCompleted("orders", 1)

			sent := result(t, hub)
			if string(sent.Result) != `{"icms":12.00}` {
				t.Errorf("the result is %s", sent.Result)
			}
			tax.WantDocuments("active")
			hub.Act(hubtest.MessagePath(sent.Number, "/cancel"), "")
			hub.AwaitState(sent.Number, domain.Cancelled)
			tax.WantDocuments("cancelled")

			if name == "hold" {
				hubtest.WantText(t, problem(t, hub, hubtest.Sale, http.StatusBadGateway).Detail, "cancelled")
				return
			}
			result(t, hub)
			tax.WantDocuments("cancelled", "active")
		})
	}
}

func TestTaxEngineFailsAWaitingCaller(t *testing.T) {
	t.Parallel()
	for policy, end := range map[string]domain.MessageState{"hold": domain.Failed, "return": domain.Returned} {
		flowKeys := "deadline: 3s, on_failure: " + policy
		t.Run("down/"+policy, func(t *testing.T) {
			t.Parallel()
			erp := hubtest.NewBackend(t, nil)
			url, _ := hubtest.Away(t, erp)
			hub := checkout(t, url, erp.URL, flowKeys)
			told := problem(t, hub, hubtest.Sale, http.StatusGatewayTimeout)
			hubtest.WantText(t, told.Detail, "deadline")
			hub.AwaitState(told.Number, end)
			hubtest.WantText(t, string(hub.EventsOf(domain.EventType("message." + end))[0].Data), "connection refused")
			erp.WantPaths()
		})
		t.Run("never answers/"+policy, func(t *testing.T) {
			t.Parallel()
			latch := hubtest.NewLatch()
			tax := hubtest.NewTaxEngine(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call, engine func(http.ResponseWriter)) {
				if call.Path == "/calculate" {
					engine(httptest.NewRecorder())
					hubtest.Hang(w, r, call)
					return
				}
				latch.Wait(r)
				engine(w)
			})
			erp := hubtest.NewBackend(t, nil)
			hub := checkout(t, tax.URL, erp.URL, flowKeys)
			told := problem(t, hub, hubtest.Sale, http.StatusGatewayTimeout)
			if told.Compensating == nil || !*told.Compensating {
				t.Errorf("the caller is not told that an undo remains: %+v", told)
			}
			latch.Open()
			hub.AwaitState(told.Number, end)
			tax.WantDocuments("cancelled")
			erp.WantPaths()
		})
		t.Run("refuses/"+policy, func(t *testing.T) {
			t.Parallel()
			tax, erp := hubtest.NewTaxEngine(t, nil), hubtest.NewBackend(t, nil)
			hub := checkout(t, tax.URL, erp.URL, "deadline: 1h, on_failure: "+policy)
			told := problem(t, hub, strings.Replace(hubtest.Sale, "RJ", "XX", 1), http.StatusUnprocessableEntity)
			hubtest.WantText(t, told.Detail, "destination")
			if told.State != end || told.Step != "tax" || told.Reply.Status != 422 || *told.Compensating {
				t.Errorf("the caller is told %+v", told)
			}
			tax.WantDocuments()
			erp.WantPaths()
		})
	}
}

func TestCallerGetsTheLastReplyOrIsToldToComeBack(t *testing.T) {
	t.Parallel()
	erp, _ := erpAnswering(t, 201)
	hub := checkout(t, hubtest.NewTaxEngine(t, nil).URL, erp.URL, "")
	hub.Act("/v1/backends/erp/suspend", "")
	first := hubtest.Decode[wire.Sent](t, hub.Post("orders", hubtest.Sale, "Prefer", "respond-async, wait=1", waiting[2], waiting[3]), http.StatusAccepted)
	if first.State != domain.Pending || first.Messages[0].Status != wire.Accepted {
		t.Errorf("the answer is %+v", first)
	}
	hub.Act("/v1/backends/erp/resume", "")
	if sent := result(t, hub); sent.Number != first.Number || sent.State != domain.Completed || string(sent.Result) != `{"invoice":19.90}` {
		t.Errorf("the answer is %+v", sent)
	}
}

func TestDuplicateGetsTheFirstOnesFailure(t *testing.T) {
	t.Parallel()
	for erpStatus, want := range map[int64]int{422: http.StatusUnprocessableEntity, 501: http.StatusBadGateway, 500: http.StatusBadGateway} {
		t.Run(fmt.Sprint(erpStatus), func(t *testing.T) {
			t.Parallel()
			erp, _ := erpAnswering(t, erpStatus)
			hub := checkout(t, hubtest.NewTaxEngine(t, nil).URL, erp.URL, "")
			first := problem(t, hub, hubtest.Sale, want)
			if again := problem(t, hub, hubtest.Sale, want); again.Number != first.Number || again.Detail != first.Detail {
				t.Errorf("the duplicate is told %+v, want %+v", again, first)
			}
			hub.Act(hubtest.MessagePath(first.Number, "/discard"), "")
			hubtest.WantText(t, problem(t, hub, hubtest.Sale, want).Detail, "discarded")
		})
	}
}

func TestFailedResultSaysThatTheMessageIsInEffect(t *testing.T) {
	t.Parallel()
	hub := checkout(t, hubtest.NewTaxEngine(t, nil).URL, hubtest.NewBackend(t, nil).URL, "result: '$steps.tax.sum + 1'")
	hubtest.WantText(t, problem(t, hub, hubtest.Sale, http.StatusBadGateway).Detail, "`result`", "in effect")
}

func TestReturnedMessageFreesItsIdentity(t *testing.T) {
	t.Parallel()
	tax := hubtest.NewTaxEngine(t, nil)
	erp, status := erpAnswering(t, 422)
	hub := checkout(t, tax.URL, erp.URL, "on_failure: return, deadline: 1h")
	first := hubtest.Decode[wire.Problem](t, hub.Post("orders", hubtest.Sale, waiting[2:]...), http.StatusUnprocessableEntity)
	hubtest.WantText(t, first.Detail, "Nothing is left to undo")
	tax.WantDocuments("cancelled")
	hub.WantNoEvents("message.failed")
	hub.Kill()
	hub.Start()
	status.Store(200)
	if sent := result(t, hub); sent.Number == first.Number || result(t, hub).Number != sent.Number {
		t.Errorf("message %d was resent as %d, want a new number that stays", first.Number, sent.Number)
	}
	tax.WantDocuments("cancelled", "active")
	hubtest.Decode[wire.Problem](t, hub.Post("orders", "{}\n{}", "Content-Type", "application/x-ndjson"), http.StatusUnprocessableEntity)
}

func TestReturnFlowKeepsADoubtInTheInbox(t *testing.T) {
	t.Parallel()
	tax := hubtest.NewTaxEngine(t, nil)
	erp, _ := erpAnswering(t, 500)
	hub := checkout(t, tax.URL, erp.URL, "on_failure: return, deadline: 1h")
	told := problem(t, hub, hubtest.Sale, http.StatusBadGateway)
	hub.AwaitEntry(told.Number, domain.KindInDoubt)
	if again := problem(t, hub, hubtest.Sale, http.StatusBadGateway); again.Number != told.Number {
		t.Errorf("a resend ran as message %d while %d was in doubt", again.Number, told.Number)
	}
	tax.WantDocuments("active")
	hub.Act(hubtest.MessagePath(told.Number, "/resolve"), `{"happened": false}`)
	hub.AwaitState(told.Number, domain.Returned)
	tax.WantDocuments("cancelled")
}

func TestReturnedCallerIsToldWhatCouldNotBeUndone(t *testing.T) {
	t.Parallel()
	erp, _ := erpAnswering(t, 500)
	hub := hubtest.Start(t, fmt.Sprintf(`
backends: {erp: {url: %q, %s}}
flows: {orders: {on_failure: return, deadline: 1h, steps: [{name: invoice, backend: erp}]}}
`, erp.URL, quick))
	hubtest.WantText(t, problem(t, hub, "{}", http.StatusBadGateway).Detail, "invoice", "no compensation", "may be in effect")
}

func TestDeadlineCountsAgainFromARetry(t *testing.T) {
	t.Parallel()
	tax, erp := hubtest.NewTaxEngine(t, nil), hubtest.NewBackend(t, nil)
	hub := checkout(t, tax.URL, erp.URL, "deadline: 3s, group: .origin")
	hub.Act("/v1/backends/erp/suspend", "")
	first, second := hub.Send("orders", hubtest.Sale), hub.Send("orders", hubtest.Sale)
	hubtest.WantText(t, hub.AwaitEntry(first, domain.KindExpired).Cause, "3s", "erp", "suspended")
	hub.AwaitEntry(second, domain.KindExpired)
	tax.WantDocuments("cancelled")
	hub.Act(hubtest.MessagePath(first, "/retry"), "")
	if lasted := hub.AwaitEntry(first, domain.KindExpired).Since.Sub(hub.EventsOf("message.retried")[0].Time); lasted < 2900*time.Millisecond {
		t.Errorf("the retry expired after %s", lasted)
	}
	erp.WantPaths()
}
