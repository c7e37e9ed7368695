package console_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// openWith starts a hub with other flows than the shop's. Their backend `bank` breaks on the path /broken, and refuses /refused.
func openWith(t *testing.T, flows string) (*shop, *hubtest.Backend) {
	t.Helper()
	bank := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		switch {
		case call.Path == "/broken":
			hubtest.Reply(w, http.StatusInternalServerError, `{}`)
		case call.Path == "/refused" || strings.Contains(call.Body, "unknown"):
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{}`)
		}
	})
	return &shop{t: t, Hub: hubtest.Start(t, fmt.Sprintf("backends: {bank: {url: %q}}\nflows:%s", bank.URL, flows))}, bank
}

// submit answers the question on a page.
func (s *shop) submit(path string, form url.Values) answer {
	s.t.Helper()
	filled := url.Values{"seen": {s.get(path).field("seen")}}
	maps.Copy(filled, form)
	return s.post(path, filled)
}

// edit reviews a text and confirms it. It returns the review.
func (s *shop) edit(number domain.Number, text string) answer {
	s.t.Helper()
	path, form := messagePage(number)+"/edit", url.Values{"document": {text}}
	review := s.submit(path, form).want(s.t, http.StatusOK, "Your changes")
	form.Set("reviewed", review.field("reviewed"))
	s.submit(path, form).want(s.t, http.StatusSeeOther)
	return review
}

func TestAStepInDoubtIsResolvedEitherWay(t *testing.T) {
	t.Parallel()
	s, bank := openWith(t, `
  payments:
    steps:
      - {name: pay, backend: bank, path: /broken, repeatable: false}
      - {name: book, backend: bank, path: /book, body: $steps.pay.receipt}`)
	paid := s.Send("payments", "{}")
	key := s.AwaitEntry(paid, domain.KindInDoubt).Request.Key
	resolve := messagePage(paid) + "/resolve"
	s.get(messagePage(paid)+"/edit").want(t, http.StatusConflict, "cannot be edited")
	s.await("/inbox", "in doubt at step pay")
	s.get("/inbox/retry?kind=in_doubt").want(t, http.StatusOK, "the step happens twice")
	s.get(resolve).want(t, http.StatusOK, "Did step pay take effect?", "POST /broken with the key "+key)
	s.submit(resolve, nil).want(t, http.StatusUnprocessableEntity, "happened")
	s.submit(resolve, url.Values{"happened": {"yes"}, "reply": {"{receipt"}}).want(t, http.StatusUnprocessableEntity, "not JSON", "{receipt</textarea>", `value="yes" required checked`)
	s.WantNoEvents("step.resolved")
	s.submit(resolve, url.Values{"happened": {"yes"}, "reply": {`{"receipt": ` + amount + "}\r\n"}}).want(t, http.StatusSeeOther)
	s.AwaitState(paid, domain.Completed)
	if got := bank.WantPaths("/broken", "/book")[1].Body; got != amount {
		t.Errorf("the next step sent %q", got)
	}

	unpaid := s.Send("payments", "{}")
	s.AwaitEntry(unpaid, domain.KindInDoubt)
	s.submit(messagePage(unpaid)+"/resolve", url.Values{"happened": {"no"}, "reply": {""}}).want(t, http.StatusSeeOther)
	s.AwaitEvents("message.failed", 3)
	bank.WantPaths("/broken", "/book", "/broken", "/broken")
}

func TestEachCleanupIsResolvedByItsOwnForm(t *testing.T) {
	t.Parallel()
	s, _ := openWith(t, `
  payments:
    steps:
      - {name: hold, backend: bank, compensate: {path: /refused, runbook: Lift the hold.}}
      - {name: pay, backend: bank, compensate: {path: /refused, runbook: Ring the bank.}}
      - {name: book, backend: bank, path: /refused}`)
	number := s.Send("payments", "{}")
	s.AwaitEntry(number, domain.KindCleanup)
	resolve := messagePage(number) + "/resolve"
	first := url.Values{"seen": {s.get(resolve).want(t, http.StatusOK, "undone step pay", "Ring the bank.").field("seen")}}
	s.post(resolve, first).want(t, http.StatusSeeOther)
	s.await(resolve, "Lift the hold.")
	s.post(resolve, first).want(t, http.StatusConflict, "nothing was done")
	s.submit(resolve, nil).want(t, http.StatusSeeOther)
	s.AwaitEntry(number, domain.KindRejected)
	s.AwaitEvents("compensation.resolved", 2)
}

func TestXMLIsEditedAsItsOwnText(t *testing.T) {
	t.Parallel()
	s, bank := openWith(t, ` {orders: {group: .order.customer, steps: [{name: book, backend: bank}]}}`)
	const order = "<order>\n  <customer>José &amp; filhos</customer>\n  <product>unknown</product>\n  <amount>" + amount + "</amount>\n</order>"
	number := s.Send("orders", order, "Content-Type", "application/xml")
	s.AwaitEntry(number, domain.KindRejected)
	edit := messagePage(number) + "/edit"
	s.get(edit).want(t, http.StatusOK, order+"</textarea>")
	s.submit(edit, url.Values{"document": {"<order>"}}).want(t, http.StatusBadRequest, "<order></textarea>")
	edited := strings.Replace(order, "unknown", "café", 1)
	s.edit(number, strings.ReplaceAll(edited, "\n", "\r\n")).want(t, http.StatusOK, `"new">+   <product>café</product>`)
	s.AwaitState(number, domain.Completed)
	if got := bank.AwaitCalls(2)[1].Body; got != edited {
		t.Errorf("the backend had %q", got)
	}
}

func TestAnUnreadableRecordIsMendedIntoANewMessage(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "a.ndjson"), []byte(`{"nr": 1,`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, bank := openWith(t, fmt.Sprintf(` {orders: {id: .nr, steps: [{name: book, backend: bank}]}}
sources: {drop: {kind: folder, url: %q, flow: orders, poll: 50ms}}`, folder))
	number := hubtest.AwaitItem(s.Hub, "/v1/inbox", func(e wire.Entry) bool { return e.Kind == domain.KindUnreadable }).Number
	s.get("/").want(t, http.StatusOK, "1 record for orders cannot be read")
	s.get(messagePage(number)+"/edit").want(t, http.StatusOK, `{"nr": 1,`, "taken in as a new message")
	s.edit(number, `{"nr": 1}`)
	s.AwaitState(number, domain.Resolved)
	if got := bank.AwaitCalls(1)[0].Body; got != `{"nr": 1}` {
		t.Errorf("the backend had %q", got)
	}
}

func TestAStoppedBulkRetryLeavesTheRestInTheInbox(t *testing.T) {
	t.Parallel()
	const failed = 300 // at one a second, more than a test can last
	s := openShop(t, "")
	lines := make([]string, failed)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"ref":1,"customer":%d,"nr":1,"product":"unknown"}`, i)
	}
	s.SendAll("orders", lines...)
	s.await("/inbox", fmt.Sprint(failed, " messages of orders rejected"))
	s.stocked.Store(true)
	s.post("/inbox/retry?flow=orders&kind=rejected", url.Values{"rate": {"1"}}).want(t, http.StatusSeeOther)
	s.erp.AwaitCalls(failed + 1)
	s.post("/inbox/stop?id=other", nil).want(t, http.StatusNotFound)
	s.post(regexp.MustCompile(`/inbox/stop\?id=\w+`).FindString(s.get("/inbox").Source), nil).want(t, http.StatusSeeOther)
	page := s.await("/inbox", "then stopped by hand")
	retried := len(s.EventsOf("message.retried"))
	page.want(t, http.StatusOK, fmt.Sprintf("Retry: %d of %d", retried, failed))
	s.await("/inbox", fmt.Sprint(failed-retried, " messages of orders rejected"))
}
