package commands_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func awaitInbox(t *testing.T, hub *hubtest.Hub, count int) {
	t.Helper()
	hubtest.Eventually(t, fmt.Sprintf("the inbox has %d entries", count), func() bool { return len(hubtest.List[wire.Entry](hub, "/v1/inbox")) == count })
}

func TestExplainEditAndRetry(t *testing.T) {
	t.Parallel()
	hub, erp, sh := startFlow(t, "id: .n, group: .g", refusingBad)
	refused, behind := hub.Send("orders", `{"g": "a", "n": 1, "product": "bad", "price": 1.10}`), hub.Send("orders", `{"g": "a", "n": 2}`)
	awaitInbox(t, hub, 1)
	number := fmt.Sprint(refused)
	sh.run("inbox").says(number+" rejected orders a 1 book", "no such product")
	sh.run("groups", "--state", "blocked").says("orders a blocked")
	sh.run("explain", number).says("in the inbox as rejected", "step book failed", `reply {"error":"no such product"}`, "millrace messages retry "+number)
	following := sh.start("explain", fmt.Sprint(behind), "--follow")
	following.await("message " + number + " holds its group")

	sh.exits(1, "messages", "retry", number, "--body", sh.write("cut.json", "{\n")).says("the new document: line")
	edited := strings.TrimSpace(strings.Replace(sh.run("messages", "document", number).says("1.10").Stdout, "bad", "<tea> & cake", 1))
	sh.run("messages", "retry", number, "--body", sh.write("edit.json", "\uFEFF"+edited), "--reason", "typo")
	if code, got := following.wait(), erp.Calls()[1].Body; code != 0 || got != edited {
		t.Errorf("following exited %d, and the backend had %q, want %q", code, got, edited)
	}
	sh.run("explain", number, "--full").says("is completed", "edited and retried (by local): typo", "Idempotency-Key:")
	sh.exits(1, "messages", "retry", number).says("not in the inbox")
	sh.exits(1, "explain", "99999").says("no message 99999")
}

func TestEditXML(t *testing.T) {
	t.Parallel()
	hub, erp, sh := startFlow(t, "", refusingBad)
	number := fmt.Sprint(hub.Send("orders", `<a b="é">bad</a>`, "Content-Type", "application/xml"))
	awaitInbox(t, hub, 1)
	edited := strings.Replace(sh.run("messages", "document", number).Stdout, "bad", "tea", 1)
	sh.piping(edited).run("messages", "retry", number, "--body", "-")
	if got := erp.AwaitCalls(2)[1].Body; got != `<a b="é">tea</a>` {
		t.Errorf("the backend had %q", got)
	}
}

func TestActOnOneAndInBulk(t *testing.T) {
	t.Parallel()
	hub, erp, sh := startFlow(t, "id: .n", refusingBad)
	sent := hub.SendAll("orders", numbered(5, `{"n": %d, "product": "bad"}`))
	hub.Post("orders", `{"n": 1}`)
	awaitInbox(t, hub, 6)
	sh.run("messages", "discard", fmt.Sprint(sent[0].Number)).says("is now discarded")
	sh.run("messages", "resolve", fmt.Sprint(sent[1].Number), "--json").says(`"state":"resolved"`)
	sh.run("inbox", "causes").says("3 rejected orders book", "1 conflict", "Fix for")

	sh.piping("y\n").exits(1, "inbox", "discard").says("3 entries match", "Left alone: 1 entry", "nothing was changed", "--yes")
	sh.run("inbox", "retry", "--step", "other", "--yes").says("Retried 0 entries")
	sh.run("inbox", "retry", "--backend", "erp", "--yes").says("Retried 3 entries")
	erp.AwaitCalls(8)
	awaitInbox(t, hub, 4)
	sh.run("inbox", "discard", "--yes", "--reason", "test orders", "--json").says(`"count":3`)
	sh.run("events", "--type", "message.discarded").says("discarded (by local): test orders")
	sh.run("inbox", "discard", "--kind", "conflict", "--yes").says("Discarded 1 entry")
	sh.run("inbox", "list").says("Nothing in the inbox")
}

func TestResolveAStepInDoubt(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if call.Path == "/pay" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	hub := hubtest.Start(t, fmt.Sprintf(`
backends: {erp: {url: %q}}
flows:
  orders:
    steps:
      - {name: pay, backend: erp, path: /pay, repeatable: false}
      - {name: book, backend: erp, body: $steps.pay.receipt}`, erp.URL))
	sh, number := shellAt(t, hub), fmt.Sprint(hub.Send("orders", "{}"))
	awaitInbox(t, hub, 1)
	sh.run("explain", number).says("in_doubt", "--happened yes")
	sh.run("messages", "resolve", number, "--happened", "yes", "--reply", sh.write("reply.json", `{"receipt": 1.10}`))
	if got := erp.AwaitCalls(2)[1].Body; got != "1.10" {
		t.Errorf("the next step sent %q", got)
	}
}

func TestActOnGroups(t *testing.T) {
	t.Parallel()
	hub, _, sh := startFlow(t, "id: .n, group: .g, order: {by: .n, mode: sequence}", nil)
	for _, group := range []string{"São Paulo/2?a#b", ".."} {
		send := func(n int) domain.Number { return hub.Send("orders", fmt.Sprintf(`{"g": %q, "n": %d}`, group, n)) }
		third := send(3)
		hubtest.AwaitItem(hub, "/v1/groups", func(g wire.Group) bool { return g.Group == group && len(g.Missing) == 2 })
		sh.run("groups", "--group", group).says("waiting 1 1 - 1,2")
		sh.run("explain", fmt.Sprint(third)).says("number 1 has not arrived", "millrace groups skip orders")
		sh.run("groups", "pause", "orders", group)
		sh.run("groups", "skip", "orders", group)
		sh.run("explain", fmt.Sprint(third)).says("is paused", "millrace groups resume orders")
		sh.run("groups", "resume", "orders", group)
		hub.AwaitState(third, domain.Completed)
		sh.run("groups", "reset", "orders", group, "100")
		hub.AwaitState(send(100), domain.Completed)
		parked := send(102)
		sh.run("messages", "cancel", fmt.Sprint(parked))
		hub.AwaitState(parked, domain.Cancelled)
	}
}

func TestActOnBackendsFlowsAndPools(t *testing.T) {
	t.Parallel()
	hub, _, sh := startFlow(t, "group: .g, order: {by: .n, mode: window, window: 1h}", nil)
	sh.run("flows", "tune", "orders", "--window", "1ms", "--max-groups", "3")
	sh.run("pools", "resize", "default", "7")
	sh.run("backends", "suspend", "erp", "--reason", "upgrade")
	sh.run("flows", "pause", "orders")
	number := hub.Send("orders", `{"g": "a", "n": 1}`)
	sh.run("pools").says("default 7")
	sh.run("flows").says("orders paused")
	sh.run("backends").says("erp suspended")
	sh.run("flows", "resume", "orders")
	sh.run("backends", "resume", "erp")
	hub.AwaitState(number, domain.Completed)
	sh.run("events").says("tuned to window 1ms and max_groups 3", "resized to 7 workers", "suspended (by local): upgrade")
	sh.exits(1, "backends", "resume", "crm").says("the configuration has: erp")
	sh.run("__complete", "backends", "resume", "").says("erp")
	sh.run("__complete", "messages", "--state", "").says("pending")
	sh.run("completion", "bash").says("__start_millrace")
}

func TestPagesAndFollowing(t *testing.T) {
	t.Parallel()
	hub, _, sh := startFlow(t, "id: .n", nil)
	flows, events := sh.start("flows", "--follow"), sh.start("events", "--follow", "--after", "0", "--type", "message.accepted")
	flows.await(`orders +active +0 `)
	hub.SendAll("orders", numbered(4, `{"n": "order-%d"}`))
	events.await(`(?s)(message.accepted.*){4}`)
	hub.Send("orders", `{"n": "order-5"}`)
	flows.await(`orders +active +5 +0 +5 `)
	events.await(`(?s)(message.accepted.*){5}`)
	if code, count := events.interrupt(), strings.Count(events.output(), "message.accepted"); code != 0 || count != 5 {
		t.Errorf("following exited %d, having printed %d events", code, count)
	}

	first := sh.run("messages", "--limit", "3").says("order-3", "There is more")
	first.omits("order-4")
	cursor := regexp.MustCompile(`--cursor (\S+)`).FindStringSubmatch(first.Stderr)[1]
	sh.run("messages", "--cursor", cursor).says("order-4", "order-5").omits("order-3", "There is more")
	sh.run("messages", "--id", "order-2", "--state", "completed").says("order-2 completed").omits("order-1")
	if pages := jsonLines[wire.List[wire.Message]](sh.run("messages", "--limit", "2", "--all", "--json")); len(pages) != 3 || pages[2].Items[0].ID != "order-5" {
		t.Errorf("the pages are %+v", pages)
	}
	sh.exits(1, "messages", "--state", "done").says("is not one of")
}

func TestTokens(t *testing.T) {
	t.Parallel()
	const secret = "a-secret-long-enough-for-a-token"
	hub := hubtest.Start(t, flowTo(hubtest.NewBackend(t, nil).URL, "")+"tokens: {shop: {secret: "+secret+", role: send, flows: [orders]}}")
	sh := shellAt(t, hub)
	sh.exits(1, "messages").says("MILLRACE_TOKEN")
	sh.piping("{}\n{}\n").run("send", "orders", "-", "--wait", "--token", secret).says("2 completed")
	sh.env = append(sh.env, "MILLRACE_TOKEN="+secret)
	sh.exits(1, "flows", "pause", "orders").says("has the role send").omits(secret)
	sh.run("flows", "--help").omits(secret)
}

func TestAHubThatIsAwayExitsThree(t *testing.T) {
	t.Parallel()
	proxy := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, "/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, "/broken"):
			panic(http.ErrAbortHandler)
		case strings.HasPrefix(r.URL.Path, "/other"):
			hubtest.Reply(w, http.StatusOK, "{}")
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	sh := newShell(t)
	sh.exits(3, "flows", "--hub", proxy.URL).says("502")
	sh.exits(3, "flows", "pause", "orders", "--hub", proxy.URL+"/broken").says("may have taken effect")
	sh.exits(1, "flows", "pause", "orders", "--hub", proxy.URL+"/moved").says("302", "check --hub")
	sh.piping("{}").exits(1, "send", "orders", "-", "--hub", proxy.URL+"/other").says("check --hub")
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const text = "bad\x1b[2J\u009b\u202e\r\nforged\x7f"
	hub, _, sh := startFlow(t, "id: .n, group: .n", func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		http.Error(w, text, http.StatusUnprocessableEntity)
	})
	document, _ := json.Marshal(map[string]string{"n": text})
	file := sh.write("order.json", string(document))
	outputs := []printed{sh.exits(1, "send", "orders", file, "--wait"), sh.run("try", "orders", file)}
	awaitInbox(t, hub, 1)
	listed := sh.run("messages", "--json")
	m := jsonLines[wire.List[wire.Message]](listed)[0].Items[0]
	if m.ID != text {
		t.Errorf("the id in JSON is %q", m.ID)
	}
	for _, args := range [][]string{
		{"messages"}, {"inbox"}, {"groups"}, {"events"}, {"explain", fmt.Sprint(m.Number)}, {"explain", fmt.Sprint(m.Number), "--full"}, {"groups", "pause", "orders", text},
	} {
		outputs = append(outputs, sh.run(args...))
	}
	for _, output := range append(outputs, listed) {
		output.says(`\u001b`).omits("\x1b", "\u009b", "\u202e", "\r", "\x7f", "\nforged")
	}
}
