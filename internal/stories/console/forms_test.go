package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"millrace/domain"
)

func TestBulkRetryTakesOneCauseAndShowsItsProgress(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	for i := range 3 {
		s.failedOrder(fmt.Sprint("customer-", i))
	}
	s.order("Ana", 2, "tea")
	s.await("/inbox", "stopped at a gap")
	before := s.await("/inbox", "3 messages of orders rejected")
	const retry = "/inbox/retry?flow=orders&kind=rejected"
	s.get(retry).want(t, http.StatusOK, "Retry 3 messages?")
	s.post("/inbox/discard", url.Values{"rate": {"10"}}).want(t, http.StatusConflict)
	s.post(retry, url.Values{"rate": {"fast"}, "reason": {"restocked"}}).want(t, http.StatusUnprocessableEntity, "whole number", "restocked")
	s.stocked.Store(true)
	s.post(retry, url.Values{"rate": {"1000"}}).want(t, http.StatusSeeOther)
	after := s.await("/inbox", "Retry: 3 of 3, finished")
	s.AwaitCompleted("orders", 3)
	before.want(t, http.StatusOK, `<span class="badge">4</span>`)
	after.want(t, http.StatusOK, `<span class="badge">1</span>`, "stopped at a gap")

	then := fmt.Sprint("/audit/past?at=", s.EventsOf("message.retried")[0].Position-1)
	s.get(then).want(t, http.StatusOK, "customer-0-1", "customer-2-1")
	s.get(then+"&view=groups").want(t, http.StatusOK, "blocked")
	s.get(then+"&view=backends").want(t, http.StatusOK, "erp")
	s.get("/audit/past?at=2001-01-01T00:00").want(t, http.StatusOK, "The inbox was empty")
}

func TestAFormThatIsOutOfDateDoesNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	failed := s.failedOrder("Lucia")
	page := messagePage(failed)
	seen := url.Values{"seen": {s.get(page + "/discard").field("seen")}}
	s.post(page+"/retry", seen).want(t, http.StatusSeeOther)
	s.AwaitEvents("message.failed", 2)
	s.post(page+"/discard", seen).want(t, http.StatusConflict, "failed anew")

	s.order("Ana", 2, "tea")
	s.order("Ana", 4, "tea")
	const group = "?flow=orders&name=Ana"
	s.await("/groups", "Missing number 1")
	seen.Set("seen", s.get("/group/skip"+group).field("seen"))
	s.order("Ana", 1, "tea")
	s.await("/group"+group, "waiting for number 3")
	s.post("/group/skip"+group, seen).want(t, http.StatusConflict, "Skip number 3?")
	s.WantNoEvents("message.discarded", "group.gap_skipped")
}

func TestARefusedEditComesBackAsItWasTyped(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	edit := messagePage(s.failedOrder("Lucia")) + "/edit"
	form := url.Values{"seen": {s.get(edit).field("seen")}}
	for document, status := range map[string]int{`{"customer": "Lucia", `: http.StatusBadRequest, `{"customer": "Ana"}`: http.StatusUnprocessableEntity} {
		form.Set("document", document)
		s.post(edit, form).want(t, status, document+"</textarea>", `class="refusal"`)
	}
	form.Set("document", `{"customer": "Lucia", "product": "tea"}`)
	form.Set("reviewed", s.post(edit, form).want(t, http.StatusOK).field("reviewed"))
	form.Set("document", `{"customer": "Lucia", "product": "milk"}`)
	s.post(edit, form).want(t, http.StatusOK, "Your changes", "milk")
	s.WantNoEvents("message.retried")
}

func TestMessagesAreFoundAndPagedNewestFirst(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	var lines []string
	for nr := range 60 {
		lines = append(lines, fmt.Sprintf(`{"ref":"ref-%d;","customer":"Lucia","nr":%d}`, nr, nr+2))
	}
	first := s.SendAll("orders", lines...)[0].Number
	s.await("/messages", "ref-59;")
	for _, list := range []string{"/messages?flow=orders", "/messages?state=pending"} {
		if page := s.get(list).want(t, http.StatusOK, "ref-59;", "ref-10;", fmt.Sprint("cursor=", first+10)); strings.Contains(page.Source, "ref-9;") {
			t.Errorf("%s has more than a page", list)
		}
		if page := s.get(fmt.Sprint(list, "&cursor=", first+10)).want(t, http.StatusOK, "ref-9;", "ref-0;"); strings.Contains(page.Source, "ref-10;") {
			t.Errorf("%s repeats a message on its second page", list)
		}
	}
	trace := s.AwaitState(first, domain.Pending).TraceID
	s.get(messagePage(first)).want(t, http.StatusOK, "Why it is waiting", "http://localhost:16686/trace/"+trace)
	for _, query := range []string{fmt.Sprint("#", first), " ref-0; ", trace} {
		if got := s.get("/search?q=" + url.QueryEscape(query)).Header.Get("Location"); got != messagePage(first) {
			t.Errorf("a search for %q leads to %q", query, got)
		}
	}
	s.get("/search?q=Lucia").want(t, http.StatusOK, "In this group", "Show all")
}
