package compensation_test

import (
	"net/http"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestCancelInMidCallAndBehindIt(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	latch := hubtest.NewLatch()
	erp.on("/b", func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) { latch.Wait(r) })
	running, waiting := hub.Send("orders", "{}"), hub.Send("orders", "{}")
	last := hub.Send("orders", `{"a": 0, "b": 0, "c": 0}`)
	erp.awaitCallTo(t, "/b")
	hubtest.WantText(t, act(hub, waiting, "/cancel", ""), "now cancelled")
	hubtest.WantText(t, act(hub, running, "/cancel", ""), "being cancelled")
	hubtest.WantText(t, hub.Refused(hubtest.MessagePath(running, "/cancel"), "", http.StatusConflict), "already being cancelled")
	latch.Open()
	hub.AwaitState(running, domain.Cancelled)
	hub.AwaitState(last, domain.Completed)
	erp.WantPaths("/a", "/b", "/undo/b", "/undo/a", "/d")
}

func TestCancelCompletedMessageAfterARestart(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	number := hub.Send("orders", `{"c": "skip"}`)
	hub.AwaitState(number, domain.Completed)
	hub.Stop()
	hub.Start()
	act(hub, number, "/cancel", `{"reason": "the customer rang"}`)
	hub.AwaitState(number, domain.Cancelled)
	hubtest.WantText(t, hub.Refused(hubtest.MessagePath(number, "/cancel"), "", http.StatusConflict), "already cancelled")
	hub.Refused(hubtest.MessagePath(number+1000, "/cancel"), "", http.StatusNotFound)
	erp.WantPaths("/a", "/b", "/d", "/undo/d", "/undo/b", "/undo/a")
	hubtest.WantText(t, string(hub.EventsOf("message.cancelling")[0].Data), "the customer rang")
}

func TestCancelWhoseCompensationFails(t *testing.T) {
	t.Parallel()
	hub, erp := fourSteps(t)
	erp.on("/undo/c", status(400))
	number := hub.Send("orders", "{}")
	hub.AwaitState(number, domain.Completed)
	act(hub, number, "/cancel", "")
	hub.AwaitEntry(number, domain.KindCleanup)
	erp.mend("/undo/c")
	act(hub, number, "/retry", "")
	hub.AwaitState(number, domain.Cancelled)
	erp.WantPaths("/a", "/b", "/c", "/d", "/undo/d", "/undo/c", "/undo/b", "/undo/a", "/undo/c")
}

func TestCancelNamesWhatItCannotUndo(t *testing.T) {
	t.Parallel()
	tax := hubtest.NewTaxEngine(t, nil)
	hub := shop{tax: tax.URL, erp: newSwitchboard(t).URL}.start(t)
	number := hub.Send("orders", hubtest.Sale)
	hub.AwaitState(number, domain.Completed)
	hubtest.WantText(t, act(hub, number, "/cancel", ""), "invoice, mail", "no compensation")
}

func TestCancelOfAStepInDoubt(t *testing.T) {
	t.Parallel()
	tax, erp := hubtest.NewTaxEngine(t, nil), newSwitchboard(t)
	latch := hubtest.NewLatch()
	erp.on("/invoices", func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		latch.Wait(r)
		hubtest.Drop()
	})
	hub := shop{tax: tax.URL, erp: erp.URL}.start(t)
	number := hub.Send("orders", hubtest.Sale)
	erp.awaitCallTo(t, "/invoices")
	act(hub, number, "/cancel", "")
	latch.Open()
	hub.AwaitEntry(number, domain.KindInDoubt)
	tax.WantDocuments("active")
	hub.Refused(hubtest.MessagePath(number, "/retry"), "", http.StatusConflict)
	act(hub, number, "/resolve", `{"happened": false}`)
	hub.AwaitState(number, domain.Cancelled)
	tax.WantDocuments("cancelled")
	erp.WantPaths("/invoices")
}
