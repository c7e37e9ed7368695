package volume_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// chunked sends the lines two at a time to /lines/FIRST, and then their replies to /total.
func chunked(url string, parallel int) string {
	return fmt.Sprintf(`
backends: {erp: {url: %q, %s}}
flows:
  invoices:
    steps:
      - name: lines
        backend: erp
        for_each: {items: '.lines[]', size: 2, parallel: %d}
        path: /lines/\(.[0])
        compensate: {path: '/undo/\(.[0])', body: '{key: $key, reply: $steps.lines}'}
      - {name: total, backend: erp, path: /total, body: $steps.lines}
`, url, quick, parallel)
}

const (
	nineLines = `{"lines":[1,2,3,4,5,6,7,8,9]}`
	gathered  = `[[1,2],[3,4],[5,6],[7,8],[9]]`
)

// mirror is a backend that replies with the request, unless before has answered.
func mirror(t *testing.T, before func(w http.ResponseWriter, r *http.Request, call hubtest.Call) (answered bool)) *hubtest.Backend {
	return hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		if before == nil || !before(w, r, call) {
			hubtest.Reply(w, http.StatusOK, call.Body)
		}
	})
}

func wantTotal(t *testing.T, erp *hubtest.Backend, want string) {
	t.Helper()
	calls := erp.Calls()
	if last := calls[len(calls)-1]; last.Path != "/total" || last.Body != want {
		t.Fatalf("the last call is %s %s, want /total %s", last.Path, last.Body, want)
	}
}

func keysByPath(erp *hubtest.Backend) map[string][]string {
	keys := map[string][]string{}
	for _, call := range erp.Calls() {
		keys[call.Path] = append(keys[call.Path], call.Key())
	}
	return keys
}

func TestChunksRunInParallelAndAreGatheredInOrder(t *testing.T) {
	t.Parallel()
	var gauge hubtest.Gauge
	first, rest := hubtest.NewLatch(), hubtest.NewLatch()
	erp := mirror(t, func(_ http.ResponseWriter, r *http.Request, call hubtest.Call) bool {
		defer gauge.Enter()()
		if rest.Wait(r); call.Path == "/lines/1" {
			first.Wait(r)
		}
		return false
	})
	hub := hubtest.Start(t, chunked(erp.URL, 3))
	number := hub.Send("invoices", nineLines)
	hubtest.Eventually(t, "three chunks are out", func() bool { return gauge.Peak() >= 3 })
	rest.Open()
	hub.AwaitEvents("step.succeeded", 4)
	first.Open()
	hub.AwaitState(number, domain.Completed)
	wantTotal(t, erp, gathered)
	keys := map[string]bool{}
	for _, call := range erp.Calls() {
		keys[call.Key()] = true
	}
	if gauge.Peak() != 3 || len(keys) != 6 || len(erp.Calls()) != 6 {
		t.Errorf("%d calls had %d keys, and %d ran at once; want 6, 6 and 3", len(erp.Calls()), len(keys), gauge.Peak())
	}
}

func TestRefusedChunkUndoesTheOthersInReverse(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	refusal, slow := hubtest.NewLatch(), hubtest.NewLatch()
	erp := mirror(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) bool {
		switch {
		case mended.Load():
		case call.Path == "/lines/5":
			refusal.Wait(r)
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error":"line 6 has no price"}`)
			return true
		case call.Path == "/lines/7":
			slow.Wait(r)
		}
		return false
	})
	hub := hubtest.Start(t, chunked(erp.URL, 2))
	number := hub.Send("invoices", nineLines)
	erp.AwaitCalls(4)
	refusal.Open()
	hub.AwaitEvents("step.failed", 1)
	slow.Open() // a chunk that was still running is undone too
	entry := hub.AwaitEntry(number, domain.KindRejected)
	if hubtest.WantText(t, entry.Cause, "line 6"); entry.Chunk != 3 || len(entry.InEffect) > 0 {
		t.Errorf("the entry is %+v, want chunk 3 and nothing in effect", entry)
	}
	var undone []string
	for _, call := range erp.Calls()[4:] {
		undone = append(undone, call.Path+call.Body)
	}
	undo := func(line int) string {
		return fmt.Sprintf(`/undo/%d{"key":%q,"reply":[%[1]d,%[3]d]}`, line, keysByPath(erp)[fmt.Sprint("/lines/", line)][0], line+1)
	}
	if want := []string{undo(7), undo(3), undo(1)}; !slices.Equal(undone, want) {
		t.Fatalf("the compensations are %q, want %q", undone, want)
	}

	mended.Store(true)
	hub.Act(hubtest.MessagePath(number, "/retry"), `{"body": {"lines": [1, 2, 3]}}`)
	hub.AwaitState(number, domain.Completed)
	wantTotal(t, erp, "[[1,2],[3]]")
	if keys := keysByPath(erp)["/lines/1"]; keys[0] == keys[1] {
		t.Error("a chunk kept its key after it was undone")
	}
}

func TestChunkThatCannotBeUndone(t *testing.T) {
	t.Parallel()
	erp := mirror(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) bool {
		refused := call.Path == "/total" || call.Path == "/undo/3" || call.Path == "/undo/7"
		if refused {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refused
	})
	hub := hubtest.Start(t, chunked(erp.URL, 1))
	number := hub.Send("invoices", nineLines)
	for _, chunk := range []int{4, 2} {
		if entry := hub.AwaitEntry(number, domain.KindCleanup); entry.Chunk != chunk || entry.Request.Path != fmt.Sprint("/undo/", 2*chunk-1) {
			t.Fatalf("the entry is %+v, want chunk %d and its request", entry, chunk)
		}
		hub.Act(hubtest.MessagePath(number, "/resolve"), "")
	}
	hub.AwaitEntry(number, domain.KindRejected)
	erp.WantPaths("/lines/1", "/lines/3", "/lines/5", "/lines/7", "/lines/9", "/total", "/undo/9", "/undo/7", "/undo/5", "/undo/3", "/undo/1")
}

func TestKillInTheMiddleOfTheChunks(t *testing.T) {
	t.Parallel()
	latch := hubtest.NewLatch()
	erp := mirror(t, func(_ http.ResponseWriter, r *http.Request, call hubtest.Call) bool {
		if call.Path == "/lines/3" || call.Path == "/lines/7" {
			latch.Wait(r)
		}
		return false
	})
	hub := hubtest.Start(t, chunked(erp.URL, 2))
	number := hub.Send("invoices", nineLines)
	erp.AwaitCalls(4)
	hub.Kill()
	latch.Open()
	hub.WriteFile("millrace.yaml", strings.Replace(chunked(erp.URL, 2), "size: 2", "size: 3", 1))
	hub.Start()
	hub.AwaitState(number, domain.Completed)
	wantTotal(t, erp, gathered)
	for path, keys := range keysByPath(erp) {
		if repeated := len(keys) > 1; repeated != (path == "/lines/3" || path == "/lines/7") || len(slices.Compact(keys)) != 1 {
			t.Errorf("%s was called with the keys %q", path, keys)
		}
	}
}

func TestCancelInTheMiddleOfTheChunks(t *testing.T) {
	t.Parallel()
	latch := hubtest.NewLatch()
	erp := mirror(t, func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) bool {
		latch.Wait(r)
		return false
	})
	hub := hubtest.Start(t, chunked(erp.URL, 2))
	number := hub.Send("invoices", nineLines)
	calls := erp.AwaitCalls(2)
	hub.Act(hubtest.MessagePath(number, "/cancel"), "")
	latch.Open()
	hub.AwaitState(number, domain.Cancelled)
	erp.WantPaths(calls[0].Path, calls[1].Path, "/undo/3", "/undo/1")
}

func TestChunkInDoubt(t *testing.T) {
	t.Parallel()
	erp := mirror(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) bool {
		if call.Body == "[3,4]" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return false
	})
	hub := hubtest.Start(t, fmt.Sprintf(`
backends: {erp: {url: %q, retry: {attempts: 1}}}
flows:
  invoices:
    steps:
      - {name: open, backend: erp, path: /open, compensate: {path: /close}}
      - {name: lines, backend: erp, path: /lines, for_each: {items: '.lines[]', size: 2, parallel: 1}}
      - {name: total, backend: erp, path: /total, body: $steps.lines}
`, erp.URL))
	number := hub.Send("invoices", nineLines)
	if entry := hub.AwaitEntry(number, domain.KindInDoubt); entry.Chunk != 2 || string(entry.Request.Body) != "[3,4]" {
		t.Errorf("the entry is %+v, want chunk 2 and its request", entry)
	}
	hub.Act(hubtest.MessagePath(number, "/resolve"), `{"happened": true, "reply": "by hand"}`)
	hub.AwaitState(number, domain.Completed)
	wantTotal(t, erp, `[[1,2],"by hand",[5,6],[7,8],[9]]`)
	erp.WantPaths("/open", "/lines", "/lines", "/lines", "/lines", "/lines", "/total")
}

func TestRetryCallsOnlyTheChunksThatAreNotInEffect(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	erp := mirror(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) bool {
		if call.Path == "/lines/5" && !mended.Load() {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		return false
	})
	hub := hubtest.Start(t, strings.Replace(chunked(erp.URL, 1), "compensate:", "# compensate:", 1))
	number := hub.Send("invoices", nineLines)
	hub.AwaitEntry(number, domain.KindRejected)
	hub.Refused(hubtest.MessagePath(number, "/retry"), `{"body": {"lines": [1]}}`, http.StatusConflict)
	mended.Store(true)
	hub.Act(hubtest.MessagePath(number, "/retry"), "")
	hub.AwaitState(number, domain.Completed)
	wantTotal(t, erp, gathered)
	erp.WantPaths("/lines/1", "/lines/3", "/lines/5", "/lines/5", "/lines/7", "/lines/9", "/total")
}

func TestChunksWaitOutAnOutage(t *testing.T) {
	t.Parallel()
	erp := mirror(t, nil)
	url, comeBack := hubtest.Away(t, erp)
	hub := hubtest.Start(t, chunked(url, 4))
	number := hub.Send("invoices", nineLines)
	hub.AwaitEvents("backend.probe_failed", 6)
	comeBack()
	hub.AwaitState(number, domain.Completed)
	wantTotal(t, erp, gathered)
}

func TestNoItemsTooManyOrNoList(t *testing.T) {
	t.Parallel()
	erp := mirror(t, nil)
	hub := hubtest.Start(t, chunked(erp.URL, 2))
	empty := hub.Send("invoices", `{"lines":[]}`)
	hub.AwaitState(empty, domain.Completed)
	wantTotal(t, erp, "[]")
	hub.Act(hubtest.MessagePath(empty, "/cancel"), "")
	hub.AwaitState(empty, domain.Cancelled)
	hubtest.WantText(t, hub.AwaitEntry(hub.Send("invoices", "{}"), domain.KindExpression).Cause, "for_each")
	hubtest.WantText(t, hub.AwaitEntry(hub.Send("invoices", `{"lines":[0`+strings.Repeat(",0", 2000)+`]}`), domain.KindExpression).Cause, "raise size")
	erp.WantPaths("/total")
}

func TestInvoiceOfTenThousandLines(t *testing.T) {
	t.Parallel()
	tax := hubtest.NewTaxEngine(t, nil)
	hub := hubtest.Start(t, fmt.Sprintf(`
backends: {tax: {url: %q}}
flows:
  invoices:
    result: '{lines: ([$steps.tax[].items[].id] == [.items[].id]), icms: ([$steps.tax[].totals.icms] | add)}'
    steps:
      - name: tax
        backend: tax
        for_each: {items: '.items[]', size: 250}
        path: /calculate
        body: '$message + {items: .}'
        compensate: {path: /cancel, body: '{document: $key}'}
`, tax.URL))
	var items []string
	for n := range 10_000 {
		items = append(items, fmt.Sprintf(`{"id":"%d","amount":10.00}`, n))
	}
	invoice := strings.Replace(hubtest.Sale, `{"amount":100.00}`, strings.Join(items, ","), 1)
	sent := hubtest.Decode[wire.Sent](t, hub.Post("invoices", invoice, "Prefer", "wait=80"), http.StatusOK)
	hubtest.WantText(t, string(sent.Result), `"lines":true`, `"icms":12000`)
	tax.WantDocuments(slices.Repeat([]string{"active"}, 40)...)
	hub.Act(hubtest.MessagePath(sent.Number, "/cancel"), "")
	hub.AwaitEvents("message.cancelled", 1)
	tax.WantDocuments(slices.Repeat([]string{"cancelled"}, 40)...)
}
