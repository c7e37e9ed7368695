package observability

import (
	"bufio"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const (
	senderTrace, senderSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	traceparent             = "00-" + senderTrace + "-" + senderSpan + "-01"
)

func TestOneTreeFromSenderToUndoAcrossAKill(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, r *receiver) {
		var taxCalls, erpCalls atomic.Int32
		tax := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
			switch taxCalls.Add(1) {
			case 1:
				hubtest.Reply(w, http.StatusInternalServerError, `{"error": "private reply"}`)
			default:
				hubtest.Reply(w, http.StatusOK, `{"total": "private reply"}`)
			}
		})
		erp := hubtest.NewBackend(t, func(w http.ResponseWriter, h *http.Request, _ hubtest.Call) {
			switch erpCalls.Add(1) {
			case 1:
				<-h.Context().Done() // the hub is killed
			case 2:
				w.Header().Set("Retry-After", "1")
				hubtest.Reply(w, http.StatusServiceUnavailable, "{}")
			case 3:
				hubtest.Reply(w, http.StatusUnprocessableEntity, "{}")
			default:
				hubtest.Reply(w, http.StatusOK, "{}")
			}
		})
		hub := start(t, fmt.Sprintf(`
backends:
  tax: {url: %s, retry: {backoff: 100ms}, headers: {Authorization: Bearer private-token}}
  erp: {url: %s}
flows:
  orders:
    id: .nr
    group: .customer
    order: {by: .nr, mode: window, window: 100ms}
    steps:
      - {name: tax, backend: tax, path: /calculate, compensate: {path: /cancel}}
      - {name: erp, backend: erp, path: '/invoices/\(.note)', compensate: {path: /void}}
`, tax.URL, erp.URL), r.env...)
		number := hub.Send("orders", `{"nr": 1, "customer": "lucia", "note": "private-document"}`, "traceparent", traceparent, "tracestate", "shop=1")
		erp.AwaitCalls(1)
		r.await(senderTrace, "POST /calculate", 2).checkTree(t, senderSpan)
		hub.Kill()
		hub.Start()

		hub.AwaitState(number, domain.Failed)
		inInbox := r.await(senderTrace, "process orders", 1)
		inInbox.checkTree(t, senderSpan)
		if s := inInbox.named("process orders")[0]; s.Status.GetCode() != tracepb.Status_STATUS_CODE_ERROR || s.attribute("error.type") != "rejected" {
			t.Errorf("the failed run is %v", s.Span)
		}
		hub.Kill()
		hub.Start()
		hub.Act(hubtest.MessagePath(number, "/retry"), `{"reason": "private reason"}`)
		hub.AwaitState(number, domain.Completed)
		r.await(senderTrace, "process orders", 2)
		hub.Act(hubtest.MessagePath(number, "/cancel"), "")

		spans := r.await(senderTrace, "process orders", 3)
		spans.checkTree(t, senderSpan)
		spans.checkCalls(t, "tax", tax.Calls())
		spans.checkCalls(t, "erp", erp.Calls())
		for name, count := range map[string]int{
			"receive orders": 1, "parked": 1, "backoff": 1, "wait for backend erp": 1, "inbox": 1, "retry": 1, "cancel": 1, "compensate": 2,
			"POST /calculate": 3, `POST /invoices/\(.note)`: 3, "POST /void": 2, "POST /cancel": 2,
		} {
			if got := len(spans.named(name)); got != count && (name != "backoff" || got == 0) { // a refusal may bring a backoff of its own
				t.Errorf("%d spans are named %q, want %d:\n%s", got, name, count, spans)
			}
		}
		if strings.Contains(spans.String(), "private") {
			t.Errorf("the trace quotes a secret, the document or a reply:\n%s", spans)
		}
		if slices.ContainsFunc(spans, func(s span) bool { return s.TraceState != "shop=1" || s.service != "millrace" }) {
			t.Errorf("a span lacks the sender's tracestate or the hub's name:\n%s", spans)
		}
	})
}

func TestWaitsForTheGroupAndThePoolAreToldApart(t *testing.T) {
	t.Parallel()
	r, release := newReceiver(t, "grpc"), make(chan struct{})
	erp := hubtest.NewBackend(t, func(http.ResponseWriter, *http.Request, hubtest.Call) { <-release })
	hub := start(t, fmt.Sprintf(`
pools: {default: {workers: 1}}
backends: {erp: {url: %s}}
flows: {orders: {group: .customer, steps: [{name: erp, backend: erp}]}}`, erp.URL), r.env...)
	hub.Send("orders", `{"customer": "a"}`)
	erp.AwaitCalls(1)
	waiting := hub.SendAll("orders", `{"customer": "a"}`, `{"customer": "b"}`)
	r.await("", "receive orders", 3)
	sent := time.Now()
	hubtest.Eventually(t, "they have waited noticeably", func() bool { return time.Since(sent) > 2*domain.NoticeableDelay })
	close(release)
	r.await("", "process orders", 3)
	sameGroup, otherGroup := r.trace(hub.Message(waiting[0].Number).TraceID), r.trace(hub.Message(waiting[1].Number).TraceID)
	if len(sameGroup.named("wait for group")) != 1 || len(otherGroup.named("wait for group")) != 0 || len(otherGroup.named("wait for pool")) != 1 {
		t.Errorf("behind its predecessor:\n%s\nbehind another group:\n%s", sameGroup, otherGroup)
	}
}

func TestChunksAndBatches(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, "http/protobuf")
	var calls atomic.Int32
	stock := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		if calls.Add(1) == 2 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	ledger := hubtest.NewBackend(t, nil)
	hub := start(t, fmt.Sprintf(`
backends: {stock: {url: %s, retry: {backoff: 10ms}}, ledger: {url: %s}}
flows:
  lines: {steps: [{name: reserve, backend: stock, for_each: {items: '.[]', size: 1, parallel: 2}, compensate: {path: /release}}]}
  entries: {steps: [{name: book, backend: ledger, batch: {size: 3, wait: 1m}}]}
`, stock.URL, ledger.URL), r.env...)
	m := hub.AwaitState(hub.Send("lines", `[1, 2, 3]`), domain.Completed)
	hub.Act(hubtest.MessagePath(m.Number, "/cancel"), "")
	spans := r.await(m.TraceID, "process lines", 2)
	spans.checkTree(t, "")
	spans.checkCalls(t, "stock", stock.AwaitCalls(7))

	hub.SendAll("entries", numbered(3)...)
	batched := slices.DeleteFunc(r.await("", "process entries", 3), func(s span) bool { return s.attribute("messaging.batch.message_count") != "3" })
	told := strings.Split(ledger.Calls()[0].Header.Get("Traceparent"), "-")[2]
	if len(batched) != 3 || !slices.ContainsFunc(batched, func(s span) bool { return s.id() == told }) {
		t.Errorf("the backend was told of %s, and the batch's spans are:\n%s", told, batched)
	}
}

func TestAMessageFromBeforeTracingGetsItsWholeTree(t *testing.T) {
	t.Parallel()
	r, erp := newReceiver(t, "http/protobuf"), hubtest.NewBackend(t, nil)
	hub := start(t, notes(erp), append(r.env, "OTEL_SDK_DISABLED=true")...)
	hub.SendAll("notes", numbered(5)...)
	m := hub.AwaitState(hub.Send("notes", `{"id": "old", "text": "a"}`), domain.Completed)
	hub.AwaitCompleted("notes", 6)
	hub.Stop()
	hub.Env = append(r.env, "OTEL_SERVICE_NAME=hub")
	hub.Start()
	hub.Act(hubtest.MessagePath(m.Number, "/cancel"), "")
	spans := r.await(m.TraceID, "process notes", 2)
	spans.checkTree(t, "")
	if len(r.all()) != len(spans) || spans[0].service != "hub" {
		t.Errorf("service %s exported:\n%s", spans[0].service, r.all())
	}
}

func TestBackendsAreToldWhatTheSamplerChose(t *testing.T) {
	t.Parallel()
	r, erp := newReceiver(t, "http/protobuf"), hubtest.NewBackend(t, nil)
	hub := start(t, notes(erp), append(r.env, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.5")...)
	hub.SendAll("notes", numbered(100)...)
	hub.Send("notes", `{"id": "unsampled", "text": "a"}`, "traceparent", "00-"+strings.Repeat("0", 31)+"1-"+senderSpan+"-00")
	hub.AwaitCompleted("notes", 101)
	hub.Send("notes", `{"id": "sampled", "text": "a"}`, "traceparent", traceparent)
	r.await(senderTrace, "process notes", 1)
	kept := slices.DeleteFunc(erp.Calls(), func(c hubtest.Call) bool { return strings.HasSuffix(c.Header.Get("Traceparent"), "-00") })
	r.all().checkCalls(t, "erp", kept)
	if len(kept) < 15 || len(kept) > 85 || len(r.trace(strings.Repeat("0", 31)+"1")) > 0 {
		t.Errorf("%d of 102 were kept, or the one that its sender did not sample", len(kept))
	}
}

func TestTheTaxEngineJoinsTheTrace(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, "grpc")
	engine := hubtest.Command(t, "tax-engine", "--listen", "127.0.0.1:0")
	engine.Env = slices.Concat(engine.Env, r.env, []string{"OTEL_BSP_SCHEDULE_DELAY=20"})
	output, err := engine.StdoutPipe()
	if err == nil {
		err = engine.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = engine.Process.Kill(), engine.Wait() })
	address, listening := "", false
	for lines := bufio.NewScanner(output); !listening && lines.Scan(); {
		address, listening = strings.CutPrefix(lines.Text(), "Listening on ")
	}
	hub := start(t, fmt.Sprintf("backends: {tax: {url: %s}}\nflows: {orders: {steps: [{name: tax, backend: tax, path: /calculate}]}}", address), r.env...)
	sent := hub.Post("orders", `{"document": "1", "origin": "SP", "destination": "RJ", "items": [{"quantity": 2, "unit_price": 50}]}`, "Prefer", "wait=60")
	id := hub.Message(hubtest.Decode[wire.Sent](t, sent, http.StatusOK).Number).TraceID
	spans := r.await(id, "POST /calculate", 2)
	spans.checkTree(t, "")
	sides := map[string]span{}
	for _, s := range spans.named("POST /calculate") {
		sides[s.service] = s
	}
	if len(sides) != 2 || sides["tax-engine"].parent() != sides["millrace"].id() {
		t.Errorf("the engine's span is not under the hub's call:\n%s", spans)
	}
}
