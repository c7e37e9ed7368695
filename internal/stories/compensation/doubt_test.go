package compensation_test

import (
	"net/http"
	"slices"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestInvoiceTimesOutOnEveryAttemptWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		action, body string
		again        bool
		mail         string
	}{
		"it happened":       {"/resolve", `{"happened": true, "reply": {"invoice":19.90}}`, false, `{"invoice":19.90}`},
		"it did not happen": {"/resolve", `{"happened": false}`, true, `{"from":"/invoices"}`},
		"retry":             {"/retry", "", true, `{"from":"/invoices"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tax, erp := hubtest.NewTaxEngine(t, nil), newSwitchboard(t)
			erp.on("/invoices", hubtest.Hang)
			hub := shop{tax: tax.URL, erp: erp.URL, erpKeys: "timeout: 500ms"}.start(t)
			number := hub.Send("orders", hubtest.Sale)
			hubtest.Eventually(t, "the order has failed", func() bool {
				hub.AwaitState(hub.Send("pings", "{}"), domain.Completed)
				return hub.Message(number).State == domain.Failed
			})
			entry := hub.AwaitEntry(number, domain.KindInDoubt)
			before := erp.callsTo("/invoices")
			if entry.Step != "invoice" || entry.Request.Key != before[0].Key() || !slices.Equal(entry.InEffect, []string{"tax", "invoice"}) {
				t.Errorf("the entry is %+v", entry)
			}
			hubtest.WantText(t, hub.Refused(hubtest.MessagePath(number, "/resolve"), "", http.StatusUnprocessableEntity), "happened")
			hub.Refused(hubtest.MessagePath(number, "/cancel"), "", http.StatusConflict)

			erp.mend("/invoices")
			act(hub, number, test.action, test.body)
			hub.AwaitState(number, domain.Completed)
			tax.WantDocuments("active")
			after := erp.callsTo("/invoices")
			if again, newKey := len(after) > len(before), after[len(after)-1].Key() != before[0].Key(); again != test.again || newKey {
				t.Errorf("called again: %t, with a new key: %t", again, newKey)
			}
			if mail := erp.callsTo("/mail")[0].Body; mail != test.mail {
				t.Errorf("the next step saw %s, want %s", mail, test.mail)
			}
		})
	}
}

func TestUnrepeatableStepIsNeverCalledTwice(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]hubtest.Answer{
		"kill": hubtest.Hang,
		"500":  status(500),
		"504":  status(504),
		"drop": func(http.ResponseWriter, *http.Request, hubtest.Call) { hubtest.Drop() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tax, erp := hubtest.NewTaxEngine(t, nil), newSwitchboard(t)
			erp.on("/invoices", answer)
			hub := shop{tax: tax.URL, erp: erp.URL, invoiceKeys: "repeatable: false"}.start(t)
			hub.AwaitState(hub.Send("pings", "{}"), domain.Completed) // leaves a connection that could be reused
			number := hub.Send("orders", hubtest.Sale)
			if name == "kill" {
				erp.awaitCallTo(t, "/invoices")
				hub.Kill()
				hub.Start()
			}
			if entry := hub.AwaitEntry(number, domain.KindInDoubt); entry.Request == nil || entry.Request.Path != "/invoices" {
				t.Errorf("the entry shows the request %+v", entry.Request)
			}
			act(hub, number, "/resolve", `{"happened": true}`)
			hub.AwaitState(number, domain.Completed)
			erp.WantPaths("/ping", "/invoices", "/mail")
			tax.WantDocuments("active")
		})
	}
}

func TestUnrepeatableStepWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	tax, erp := hubtest.NewTaxEngine(t, nil), newSwitchboard(t)
	url, comeBack := hubtest.Away(t, erp.Backend)
	hub := shop{tax: tax.URL, erp: url, invoiceKeys: "repeatable: false"}.start(t)
	number := hub.Send("orders", hubtest.Sale)
	hub.AwaitEvents("backend.probe_failed", 2)
	hub.Stop()
	comeBack()
	hub.Start()
	hub.AwaitState(number, domain.Completed)
	erp.WantPaths("/invoices", "/mail")
}
