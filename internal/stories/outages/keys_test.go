package outages_test

import (
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestReplyIsLostAndTheHubRestartsBeforeTheRetry(t *testing.T) {
	t.Parallel()
	for _, stop := range []string{"killed in the call", "killed after it", "stopped after it"} {
		t.Run(stop, func(t *testing.T) {
			t.Parallel()
			var restarted atomic.Bool
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
				switch {
				case restarted.Load():
				case stop == "killed in the call":
					hubtest.Hang(w, r, call)
				default:
					hubtest.Drop()
				}
			})
			const mapping = `body: '{z: $key, at: $accepted_at, n: $number, order: .}', headers: {X-Customer: .customer}, query: {b: .number, a: $number}`
			hub := hubtest.Start(t, oneStep(erp.URL, "retry: {attempts: 1000, backoff: 500ms, max_backoff: 500ms}", mapping))
			number := hub.Send("orders", `{"customer": 1, "number": 19.90}`)
			erp.AwaitCalls(1)
			if stop != "killed in the call" {
				hub.AwaitEvents("step.failed", 1)
			}
			if stop == "stopped after it" {
				hub.Stop()
			}
			hub.Kill()
			restarted.Store(true)
			hub.WriteFile("millrace.yaml", oneStep(erp.URL, quick, "body: '{changed: true}'"))
			hub.Start()
			hub.AwaitState(number, domain.Completed)
			calls := erp.AwaitCalls(2)
			first, last := calls[0], calls[len(calls)-1]
			if first.Key() != last.Key() || first.Body != last.Body || first.Query != last.Query || last.Header.Get("X-Customer") != "1" {
				t.Errorf("the repeat is %+v, want %+v", last, first)
			}
			hubtest.WantText(t, last.Body, first.Key(), "19.90")
		})
	}
}

func TestKeyChangesOnlyAfterARefusalOrAnEdit(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, obedient)
	hub := hubtest.Start(t, oneStep(erp.URL, "retry: {attempts: 2, backoff: 1ms}, suspend: {after: 100}", ""))
	keys := map[string]bool{}
	wantNewKeys := func(why string, want int) {
		t.Helper()
		before := len(keys)
		for _, call := range erp.Calls() {
			keys[call.Key()] = true
			if !regexp.MustCompile(`^[\w-]{16,40}$`).MatchString(call.Key()) || call.Header.Get("Traceparent") == "" {
				t.Fatalf("a call has the headers %v", call.Header)
			}
		}
		if len(keys)-before != want {
			t.Fatalf("%s gave %d new keys, want %d", why, len(keys)-before, want)
		}
	}
	refused := hub.Send("orders", wish(422, ""))
	hub.AwaitEntry(refused, domain.KindRejected)
	wantNewKeys("a message", 1)
	hub.Act(hubtest.MessagePath(refused, "/retry"), "")
	hub.AwaitEntry(refused, domain.KindRejected)
	wantNewKeys("a retry after a refusal", 1)

	unknown := hub.Send("orders", wish(500, ""))
	hub.AwaitEntry(unknown, domain.KindExhausted)
	wantNewKeys("two attempts", 1)
	hub.Act(hubtest.MessagePath(unknown, "/retry"), "")
	hub.AwaitEntry(unknown, domain.KindExhausted)
	wantNewKeys("a retry after an unknown outcome", 0)
	hub.Act(hubtest.MessagePath(unknown, "/retry"), `{"body": {"customer": "500", "status": 200}}`)
	hub.AwaitState(unknown, domain.Completed)
	wantNewKeys("an edit", 1)

	other := hubtest.Start(t, oneStep(erp.URL, quick, ""))
	other.AwaitEntry(other.Send("orders", wish(422, "")), domain.KindRejected)
	wantNewKeys("the same message on another hub", 1)
}
