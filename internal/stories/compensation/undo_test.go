package compensation_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestTaxIsStoredAndTheNextStepFails(t *testing.T) {
	t.Parallel()
	tax, erp := hubtest.NewTaxEngine(t, nil), newSwitchboard(t)
	erp.on("/invoices", status(422))
	hub := shop{tax: tax.URL, erp: erp.URL}.start(t)
	number := hub.Send("orders", hubtest.Sale)
	entry := hub.AwaitEntry(number, domain.KindRejected)
	hubtest.WantText(t, entry.Cause, "erp", "422", "the period is closed")
	if entry.Step != "invoice" || len(entry.InEffect) != 0 {
		t.Errorf("the entry is %+v, want step invoice and nothing in effect", entry)
	}
	tax.WantDocuments("cancelled")

	erp.mend("/invoices")
	act(hub, number, "/retry", "")
	hub.AwaitState(number, domain.Completed)
	tax.WantDocuments("cancelled", "active")
	erp.WantPaths("/invoices", "/invoices", "/mail")
}

func TestTaxCannotBeCancelledEither(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		action string
		left   string
	}{{400, "/retry", "cancelled"}, {500, "/retry", "cancelled"}, {400, "/resolve", "active"}} {
		t.Run(fmt.Sprint(test.status, test.action), func(t *testing.T) {
			t.Parallel()
			var mended atomic.Bool
			tax := hubtest.NewTaxEngine(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call, engine func(http.ResponseWriter)) {
				if call.Path == "/cancel" && !mended.Load() {
					hubtest.Reply(w, test.status, `{"error":"history is locked"}`)
					return
				}
				engine(w)
			})
			erp := newSwitchboard(t)
			erp.on("/invoices", status(422))
			hub := shop{tax: tax.URL, erp: erp.URL}.start(t)
			number := hub.Send("orders", hubtest.Sale)
			hub.AwaitEntry(number, domain.KindCleanup)
			entry := hubtest.AwaitItem(hub, "/v1/inbox?kind=cleanup&backend=tax", func(wire.Entry) bool { return true })
			if entry.Runbook != runbook || !slices.Equal(entry.InEffect, []string{"tax"}) || entry.Reply == nil || entry.Reply.Status != test.status {
				t.Fatalf("the entry is %+v", entry)
			}
			hubtest.WantText(t, string(entry.Request.Body), tax.Calls()[0].Key())
			hubtest.WantText(t, entry.Cause, "history is locked")
			hub.Refused(hubtest.MessagePath(number, "/retry"), `{"body": {}}`, http.StatusConflict)

			mended.Store(true)
			if told := act(hub, number, test.action, ""); test.action == "/resolve" {
				hubtest.WantText(t, told, "in the inbox, as rejected")
			}
			hubtest.WantText(t, hub.AwaitEntry(number, domain.KindRejected).Cause, "the period is closed")
			tax.WantDocuments(test.left)
			erp.WantPaths("/invoices")
			calls := tax.Calls()
			if kept := calls[1].Key() == calls[len(calls)-1].Key(); test.action == "/retry" && kept != (test.status == 500) {
				t.Errorf("after %d, the compensation kept its key: %t", test.status, kept)
			}
		})
	}
}

func TestTaxEngineAnswers200WithoutATax(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]struct{ contentType, body string }{
		"error object": {"application/json", `{"error":"no rules"}`},
		"HTML":         {"text/html", "<html><p>Please sign in</html>"},
		"no amount":    {"application/json", `{"document":"1","total":null}`},
		"half of JSON": {"application/json", `{"total":12`},
		"nothing":      {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tax := hubtest.NewTaxEngine(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call, engine func(http.ResponseWriter)) {
				if call.Path == "/cancel" {
					engine(w)
					return
				}
				engine(httptest.NewRecorder())
				w.Header().Set("Content-Type", reply.contentType)
				fmt.Fprint(w, reply.body)
			})
			erp := newSwitchboard(t)
			hub := shop{tax: tax.URL, erp: erp.URL}.start(t)
			hubtest.WantText(t, hub.AwaitEntry(hub.Send("orders", hubtest.Sale), domain.KindRejected).Cause, "ok_if", reply.body)
			tax.WantDocuments("cancelled")
			erp.WantPaths()
		})
	}
}

func TestRetryOvertakesTheSlowFirstCall(t *testing.T) {
	t.Parallel()
	tax, erp := hubtest.NewTaxEngine(t, nil), newSwitchboard(t)
	erp.on("/invoices", func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		switch len(erp.callsTo("/invoices")) {
		case 1:
			hubtest.Hang(w, r, call)
		case 2:
			w.WriteHeader(http.StatusConflict)
		}
	})
	hub := shop{tax: tax.URL, erp: erp.URL, erpKeys: "timeout: 1s"}.start(t)
	hub.AwaitState(hub.Send("orders", hubtest.Sale), domain.Completed)
	hub.WantNoEvents("compensation.started", "message.failed")
	tax.WantDocuments("active")
	if calls := erp.callsTo("/invoices"); calls[0].Key() != calls[2].Key() || len(hub.EventsOf("message.completed")) != 1 {
		t.Errorf("the calls are %+v, want one key and one completion", calls)
	}
}

func TestUndoOvertakesTheCallThatItUndoes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lands    bool
		undoKeys string
		kind     domain.Kind
	}{
		"the call lands":               {true, "", domain.KindExhausted},
		"the call lands, 404 being ok": {true, "on_status: {404: ok}", domain.KindExhausted},
		"it never does":                {false, "", domain.KindInDoubt},
		"it never does, 404 being ok":  {false, "on_status: {404: ok}", domain.KindExhausted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			late := make(chan func(http.ResponseWriter), 3)
			tax := hubtest.NewTaxEngine(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call, engine func(http.ResponseWriter)) {
				if call.Path == "/calculate" {
					late <- engine
					w.WriteHeader(http.StatusInternalServerError)
					return
				}
				engine(w)
				if test.lands {
					(<-late)(httptest.NewRecorder())
				}
			})
			hub := shop{tax: tax.URL, erp: tax.URL, undoKeys: test.undoKeys}.start(t)
			number := hub.Send("orders", hubtest.Sale)
			hub.AwaitEntry(number, test.kind)
			hubtest.WantText(t, string(hub.EventsOf("compensation.failed")[0].Data), "may still arrive")
			if test.lands {
				tax.WantDocuments("cancelled")
				return
			}
			tax.WantPaths("/calculate", "/calculate", "/calculate", "/cancel", "/cancel", "/cancel")
		})
	}
}

func TestHubIsKilledBetweenTwoCompensations(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	erp.on("/d", status(422))
	erp.on("/undo/b", hubtest.Hang)
	number := hub.Send("orders", "{}")
	erp.awaitCallTo(t, "/undo/b")
	hubtest.WantText(t, hub.AwaitReason(number, domain.WaitCall).Detail, "compensation of step b")
	hub.Kill()
	erp.mend("/undo/b")
	hub.Start()
	hub.AwaitEntry(number, domain.KindRejected)
	calls := erp.WantPaths("/a", "/b", "/c", "/d", "/undo/c", "/undo/b", "/undo/b", "/undo/a")
	want := fmt.Sprintf(`{"key":%q,"reply":{"from":"/b"}}`, calls[1].Key())
	if calls[5].Key() != calls[6].Key() || calls[6].Key() == calls[1].Key() || calls[5].Body != want || calls[6].Body != want {
		t.Errorf("step b was undone with %+v, want one key of its own and the body %s", calls[5:7], want)
	}
}

func TestRemainingCompensationsRunPastAFailedOrSkippedOne(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	erp.on("/d", status(422))
	erp.on("/undo/c", status(400))
	entry := hub.AwaitEntry(hub.Send("orders", `{"b": "skip"}`), domain.KindCleanup)
	erp.WantPaths("/a", "/c", "/d", "/undo/c", "/undo/a")
	if !slices.Equal(entry.InEffect, []string{"c"}) {
		t.Errorf("%v are in effect, want c", entry.InEffect)
	}
	hub.AwaitReason(hub.Send("orders", "{}"), domain.WaitPredecessor)
}

func TestCompensationWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	erp.on("/b", status(422))
	erp.on("/undo/a", status(503))
	number := hub.Send("orders", "{}")
	hub.AwaitEvents("backend.probe_failed", 5)
	erp.mend("/undo/a")
	hub.AwaitEntry(number, domain.KindRejected)
}

func TestLaterRefusalDoesNotClearAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	erp.on("/b", func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		erp.on("/b", status(422))
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	hub.AwaitEntry(hub.Send("orders", "{}"), domain.KindRejected)
	erp.WantPaths("/a", "/b", "/b", "/undo/b", "/undo/a")
}
