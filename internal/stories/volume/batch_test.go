package volume_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

type item struct {
	Key  string
	Body struct{ N, Group int }
}

func itemsOf(call hubtest.Call) (items []item) {
	if err := json.Unmarshal([]byte(call.Body), &items); err != nil {
		panic(fmt.Sprintf("%v: %s", err, call.Body))
	}
	return items
}

func holds(call hubtest.Call, n int) bool {
	return slices.ContainsFunc(itemsOf(call), func(i item) bool { return i.Body.N == n })
}

func batched(url, flowKeys, stepKeys string) string {
	return fmt.Sprintf("backends: {erp: {url: %q, %s}}\nflows: {orders: {steps: [{name: load, backend: erp, path: /bulk, %s}], %s}}", url, quick, stepKeys, flowKeys)
}

// wantOneKeyEach fails the test unless each of so many messages kept a key of its own through all the calls.
func wantOneKeyEach(t *testing.T, calls []hubtest.Call, count int) {
	t.Helper()
	pairs, keys, messages := map[item]bool{}, map[string]bool{}, map[int]bool{}
	for _, call := range calls {
		if call.Key() != "" {
			t.Fatalf("a batch has the key %s of its own", call.Key())
		}
		for _, item := range itemsOf(call) {
			pairs[item], keys[item.Key], messages[item.Body.N] = true, true, true
		}
	}
	if len(pairs) != count || len(keys) != count || len(messages) != count {
		t.Errorf("%d messages had %d keys in %d pairs, want %d of each", len(messages), len(keys), len(pairs), count)
	}
}

func TestBatchHoldsOneMessageOfAGroup(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, batched(erp.URL, "group: .group", "batch: {size: 8, wait: 20ms}"))
	var lines []string
	for n := range 200 {
		lines = append(lines, fmt.Sprintf(`{"n":%d,"group":%d}`, n, n/10))
	}
	hub.SendAll("orders", lines...)
	hub.AwaitCompleted("orders", 200)
	delivered, largest := map[int]int{}, 0
	for _, call := range erp.Calls() {
		groups := map[int]bool{}
		for _, item := range itemsOf(call) {
			if group := item.Body.Group; groups[group] || item.Body.N%10 != delivered[group] {
				t.Fatalf("message %d is out of turn in %s", item.Body.N, call.Body)
			}
			groups[item.Body.Group] = true
			delivered[item.Body.Group]++
		}
		largest = max(largest, len(groups))
	}
	if largest != 8 {
		t.Errorf("the largest batch had %d messages, want 8", largest)
	}
	wantOneKeyEach(t, erp.Calls(), 200)
}

func TestEachItemGetsItsOwnReply(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		var request struct{ Records []struct{ Half json.Number } }
		if json.Unmarshal([]byte(call.Body), &request) != nil || call.Path != "/bulk" {
			return
		}
		var replies []string
		for _, record := range request.Records {
			replies = append(replies, fmt.Sprintf(`{"ok":%t,"id":%s0}`, record.Half != "1.5", record.Half))
		}
		hubtest.Reply(w, http.StatusMultiStatus, `{"results":[`+strings.Join(replies, ",")+`]}`)
	})
	hub := hubtest.Start(t, batched(erp.URL, "id: .n", `body: '{half: (.n / 2)}', ok_if: .ok, compensate: {path: /undo, body: $steps.load},
  batch: {size: 5, wait: 1h, body: '{records: map(.body + {key})}', replies: .results}`))
	receipts := hub.SendAll("orders", `{"n":1}`, `{"n":3}`, `{"n":"x"}`, `{"n":5}`, `{"n":7}`)
	hubtest.WantText(t, hub.AwaitEntry(receipts[1].Number, domain.KindRejected).Cause, `{"ok":false,"id":1.50}`)
	hub.AwaitEntry(receipts[2].Number, domain.KindExpression)
	hub.AwaitCompleted("orders", 3)
	if sent := hubtest.Decode[wire.Sent](t, hub.Post("orders", `{"n":5}`, "Prefer", "wait=60"), http.StatusOK); string(sent.Result) != `{"ok":true,"id":2.50}` {
		t.Errorf("the result is %s", sent.Result)
	}
	if undo := erp.WantPaths("/bulk", "/undo")[1]; undo.Body != `{"ok":false,"id":1.50}` || undo.Key() == "" {
		t.Errorf("the refused item was undone with %+v", undo)
	}
}

func TestRefusedBatchIsHalvedToFindTheCulprit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		status   int
		stepKeys string
		kind     domain.Kind // of the culprit's entry, if it gets one
	}{
		"422":                     {422, "", domain.KindRejected},
		"413":                     {413, "", domain.KindRejected},
		"500":                     {500, "", domain.KindExhausted},
		"200 that fails ok_if":    {200, "ok_if: .error == null", domain.KindRejected},
		"409 that on_status oks":  {409, "on_status: {409: ok}", ""},
		"400 that classify oks":   {400, `classify: 'if .body.error then "ok" else null end'`, ""},
		"200 that classify fails": {200, `classify: 'if .body.error then "fail" else null end'`, domain.KindRejected},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const culprit = 11
			var stored sync.Map
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
				if holds(call, culprit) {
					hubtest.Reply(w, test.status, `{"error":"nothing was stored"}`)
					return
				}
				for _, item := range itemsOf(call) {
					stored.Store(item.Body.N, true)
				}
				hubtest.Reply(w, http.StatusOK, "{}")
			})
			hub := hubtest.Start(t, strings.Replace(batched(erp.URL, "", "batch: {size: 32, wait: 1h}, "+test.stepKeys), "after: 3", "after: 100", 1))
			for n, receipt := range hub.SendAll("orders", numbered(32)...) {
				if n == culprit && test.kind != "" {
					hub.AwaitEntry(receipt.Number, test.kind)
					continue
				}
				hubtest.Eventually(t, "the message is settled", func() bool { return hub.Message(receipt.Number).State != domain.Pending })
				if _, ok := stored.Load(n); hub.Message(receipt.Number).State != domain.Completed || (!ok && n != culprit) {
					t.Fatalf("message %d is %s, and stored: %t", n, hub.Message(receipt.Number).State, ok)
				}
			}
			if calls := len(erp.Calls()); calls > 20 {
				t.Errorf("finding one in 32 took %d calls", calls)
			}
			wantOneKeyEach(t, erp.Calls(), 32)
		})
	}
}

func TestBatchReplyThatCannotBeMatchedToItsItems(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { hubtest.Reply(w, http.StatusOK, "[]") })
	hub := hubtest.Start(t, batched(erp.URL, "", "batch: {size: 2, wait: 1h}"))
	for _, receipt := range hub.SendAll("orders", numbered(2)...) {
		hubtest.WantText(t, hub.AwaitEntry(receipt.Number, domain.KindExhausted).Fix, "batch.replies")
	}
}

func TestBatchesOutlastAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]hubtest.Answer{
		"503":  func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { w.WriteHeader(503) },
		"500":  func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { w.WriteHeader(500) },
		"kill": hubtest.Hang,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var back atomic.Bool
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
				if !back.Load() {
					trouble(w, r, call)
				}
			})
			hub := hubtest.Start(t, batched(erp.URL, "", "batch: {size: 50}"))
			hub.SendAll("orders", numbered(500)...)
			if name == "kill" {
				erp.AwaitCalls(10)
				hub.Kill()
				back.Store(true)
				hub.Start()
			} else {
				hub.AwaitEvents("backend.probe_failed", 5)
				back.Store(true)
			}
			hub.AwaitCompleted("orders", 500)
			hub.WantNoEvents("message.failed")
			wantOneKeyEach(t, erp.Calls(), 500)
		})
	}
}

func TestBatchTakesXMLAsItsJSONAndSkipsUnwantedMessages(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, batched(erp.URL, "", "when: .order != null, batch: {size: 2, wait: 1h}"))
	hub.Send("orders", `<order n="1"/>`, "Content-Type", "application/xml")
	hub.AwaitState(hub.Send("orders", "{}"), domain.Completed)
	hub.Send("orders", `{"order": 19.90}`)
	hub.AwaitCompleted("orders", 3)
	hubtest.WantText(t, erp.WantPaths("/bulk")[0].Body, `"body":{"order":{"@n":"1"}}`, `"body":{"order": 19.90}`)
}
