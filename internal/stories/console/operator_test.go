package console_test

import (
	"fmt"
	"net/url"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestAnOperatorFixesAFailedOrderByEditingIt(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	failed, behind := s.failedOrder("Lucia"), s.order("Lucia", 2, "tea")
	b := browse(t, s)
	b.open("/")
	b.await("#attention", "1 message of orders rejected at step invoice")
	b.follow("#attention .button")
	b.await("#entry", "no such product")
	b.await("#waterfall", "invoice · 422", "Undo tax")
	b.follow("#edit")
	b.await("#effects", "tax was undone")
	b.eval(`(text.focus(), text.setSelectionRange(text.value.indexOf("unknown"), text.value.indexOf("unknown") + 7))`)
	b.typeInto("#text", "coffee")
	b.typeInto("#reason", "a typing slip")
	b.follow("#review")
	b.await("#diff .gone", `"unknown"`)
	b.await("#diff .new", `"coffee"`)
	s.AwaitState(failed, domain.Failed)
	b.follow("#confirm")
	b.await("h1", "completed")
	s.AwaitState(behind, domain.Completed)
	hubtest.WantText(t, s.erp.Calls()[1].Body, `"coffee"`, amount)
	b.await("#document", amount)
	b.open("/audit")
	b.await("table", "Edited and retried", "local", "a typing slip")
}

func TestAnOperatorSkipsAGapAndResumesABackend(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	s.AwaitState(s.order("Lucia", 1, "tea"), domain.Completed)
	parked := s.order("Lucia", 4, "tea")
	b := browse(t, s)
	b.open("/")
	b.await("#attention", "1 group of orders stopped at a gap")
	b.follow("#attention .button")
	b.follow(`td a[href^="/group?"]`)
	b.await("#sequence .missing", "2–3")
	b.follow("#skip")
	b.await("h1", "Skip numbers 2, 3?")
	s.WantNoEvents("group.gap_skipped")
	b.follow("#confirm")
	s.AwaitState(parked, domain.Completed)
	b.await("#sequence .skipped", "2–3")

	b.open("/")
	b.await("#attention", "Nothing needs attention")
	s.lockedOut.Store(true)
	waiting := s.order("Lucia", 5, "tea")
	b.await("#attention", "Backend erp is halted")
	s.lockedOut.Store(false)
	b.follow("#attention button")
	b.await("#notice", "Backend erp is resumed")
	s.AwaitState(waiting, domain.Completed)
	b.await("#backend-erp table", "halted", "401")
}

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	const markup = `</textarea></pre>'><i class=stray>&amp;</i>`
	s := openShop(t, "")
	b := browse(t, s)
	number := s.Send("orders", fmt.Sprintf(`{"ref":"id %s","customer":%[1]q,"nr":1,"product":"unknown %[1]s"}`, markup))
	s.AwaitEntry(number, domain.KindRejected)
	s.await("/inbox", "rejected")
	page, name := messagePage(number), url.QueryEscape(markup)
	for _, place := range []struct{ path, selector, text string }{
		{page, "#id", "id " + markup},
		{page, "#document", "unknown " + markup},
		{page, "#entry", "unknown " + markup},
		{page + "/edit", "#text", "unknown " + markup},
		{page + "/discard", "main", markup},
		{"/inbox/entries", "table", markup},
		{"/messages?group=" + name, "table", markup},
		{"/groups", "table", markup},
		{"/group?flow=orders&name=" + name, "h1", markup},
		{"/audit?show=all", "table", markup},
		{"/search?q=x" + name, "h1", markup},
		{"/messages?state=" + name, ".refusal", markup},
	} {
		b.open(place.path)
		b.await(place.selector, place.text)
		if stray := b.eval(`document.querySelectorAll(".stray").length`); stray != "0" {
			t.Errorf("%s has %s elements made of a sender's text", place.path, stray)
		}
	}
}

func TestUpdatesLeaveTheOperatorsPlaceAlone(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	first := s.order("Lucia", 1, "tea")
	s.await("/messages", "Lucia-1")
	b := browse(t, s)
	b.open("/messages")
	b.typeInto("#group", "half typ")
	s.order("Lucia", 2, "tea")
	b.await("table", "Lucia-2")
	if got := b.eval("document.activeElement.value"); got != "half typ" {
		t.Errorf("the field in focus holds %q", got)
	}

	b.eval(`document.querySelector("#message-%d a").focus()`, first)
	s.order("Lucia", 3, "tea")
	b.await("table", "Lucia-3")
	if got, want := b.eval(`document.activeElement.textContent + " " + document.getElementById("group").value`), fmt.Sprintf("#%d half typ", first); got != want {
		t.Errorf("the focus and the field are %q, want %q", got, want)
	}

	b.eval(`getSelection().selectAllChildren(document.querySelector("#message-%d [data-label=Id]"))`, first)
	s.order("Lucia", 4, "tea")
	b.await("#stale", "while text is selected")
	if got := b.eval("getSelection()"); got != "Lucia-1" {
		t.Errorf("the selection is %q", got)
	}
	b.eval("getSelection().empty()")
	b.await("table", "Lucia-4")

	s.Stop()
	b.await("#stale", "cannot be reached")
}
