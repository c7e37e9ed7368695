package inbox_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestGroupsHeadIsRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		action, body string
		end          domain.MessageState
		after        []string
	}{
		{"/retry", `{"body": ` + order("ana", 1, "tea") + `}`, domain.Completed, []string{"/ana/1", "/ana/2", "/ana/3"}},
		{"/discard", `{"reason": "a test order"}`, domain.Discarded, []string{"/ana/2", "/ana/3"}},
		{"/resolve", "", domain.Resolved, []string{"/ana/2", "/ana/3"}},
	} {
		t.Run(test.action[1:], func(t *testing.T) {
			t.Parallel()
			erp := newStrict(t)
			hub := hubtest.Start(t, ordersFlow(erp.URL, "", ""))
			ana := hub.SendAll("orders", order("ana", 1, "bad"), order("ana", 2, "tea"), order("ana", 3, "tea"))
			head := ana[0].Number
			hubtest.WantText(t, hub.AwaitEntry(head, domain.KindRejected).Cause, "no such item")
			hub.Kill()
			hub.Start()
			hub.AwaitState(hub.Send("orders", order("bia", 1, "tea")), domain.Completed)
			hubtest.WantText(t, hub.AwaitReason(ana[2].Number, domain.WaitPredecessor).Detail, fmt.Sprint("message ", head), "inbox")
			hubtest.AwaitItem(hub, "/v1/groups?state=blocked", func(g wire.Group) bool { return g.Group == "ana" && *g.BlockedBy == head && g.Pending == 2 })
			hub.Refused(hubtest.MessagePath(ana[1].Number, test.action), test.body, http.StatusConflict)

			hub.Act(hubtest.MessagePath(head, test.action), test.body)
			hub.AwaitState(ana[2].Number, domain.Completed)
			erp.WantPaths(append([]string{"/ana/1", "/bia/1"}, test.after...)...)
			hubtest.WantText(t, string(hub.AwaitState(head, test.end).Events[0].Document.Body), "bad")
			if entries := hubtest.List[wire.Entry](hub, "/v1/inbox"); len(entries) > 0 {
				t.Errorf("the inbox still has %+v", entries)
			}
			hub.Refused(hubtest.MessagePath(head, test.action), test.body, http.StatusConflict)
		})
	}
}

func TestEditMayNotMoveAMessage(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, ordersFlow(newStrict(t).URL, "", ""))
	number := hub.Send("orders", order("ana", 1, "bad"))
	hub.AwaitEntry(number, domain.KindRejected)
	retry := hubtest.MessagePath(number, "/retry")
	hubtest.WantText(t, hub.Refused(retry, `{"body": `+order("bia", 1, "tea")+`}`, http.StatusUnprocessableEntity), "group")
	hubtest.WantText(t, hub.Refused(retry, order("ana", 1, "tea"), http.StatusBadRequest), "customer")
	hubtest.WantText(t, hub.Refused(retry, `{"reason": 7}`, http.StatusBadRequest), `"reason"`, "cannot be a JSON number")
	hub.WantNoEvents("message.retried")
}

func TestOnFailureContinueLetsTheGroupGoOn(t *testing.T) {
	t.Parallel()
	erp := newStrict(t)
	hub := hubtest.Start(t, ordersFlow(erp.URL, "on_failure: continue", ""))
	ana := hub.SendAll("orders", order("ana", 1, "bad"), order("ana", 2, "tea"))
	hub.AwaitState(ana[1].Number, domain.Completed)
	hub.AwaitEntry(ana[0].Number, domain.KindRejected)
	erp.lenient.Store(true)
	hub.Act(hubtest.MessagePath(ana[0].Number, "/retry"), "")
	hub.AwaitState(ana[0].Number, domain.Completed)
	erp.WantPaths("/ana/1", "/ana/2", "/ana/1")
}

func TestCorrectedMappingRescuesAMessage(t *testing.T) {
	t.Parallel()
	erp := newStrict(t)
	hub := hubtest.Start(t, ordersFlow(erp.URL, "", "body: '{next: (.number + 1)}'"))
	number := hub.Send("orders", order("ana", 1, "tea"))
	hubtest.WantText(t, hub.AwaitEntry(number, domain.KindExpression).Cause, "`body`", "deliver", "null")
	hub.Reload(ordersFlow(erp.URL, "", "body: '{next: (.n + 1)}'"))
	hub.Act(hubtest.MessagePath(number, "/retry"), "")
	hub.AwaitState(number, domain.Completed)
	if body := erp.WantPaths("/ana/1")[0].Body; body != `{"next":2}` {
		t.Errorf("the backend got %s", body)
	}
}

func TestBulkRetrySingleRetryAndDiscardHitOneEntryTogether(t *testing.T) {
	t.Parallel()
	erp := newStrict(t)
	hub := hubtest.Start(t, ordersFlow(erp.URL, "", ""))
	for round := range 12 {
		erp.lenient.Store(false)
		number := hub.Send("orders", order("ana", round, "bad"))
		hubtest.AwaitItem(hub, "/v1/inbox", func(e wire.Entry) bool { return e.Number == number })
		erp.lenient.Store(true)
		paths := []string{"/v1/inbox/retry", hubtest.MessagePath(number, "/retry"), hubtest.MessagePath(number, "/discard")}
		responses := make([]hubtest.Response, len(paths))
		var racers sync.WaitGroup
		for i := range paths {
			i = (i + round) % len(paths)
			racers.Go(func() { responses[i], _ = hub.Try(http.MethodPost, paths[i], "") })
		}
		racers.Wait()
		winners, end := hubtest.Decode[wire.BulkResult](t, responses[0], http.StatusOK).Count, domain.Completed
		for _, response := range responses[1:] {
			if response.Status == http.StatusOK {
				winners++
			} else {
				hubtest.Decode[wire.Problem](t, response, http.StatusConflict)
			}
		}
		if winners != 1 {
			t.Fatalf("%d actions won", winners)
		}
		if responses[2].Status == http.StatusOK {
			end = domain.Discarded
		}
		hub.AwaitState(number, end)
	}
	if actions := len(hub.EventsOf("message.retried")) + len(hub.EventsOf("message.discarded")); actions != 12 {
		t.Errorf("the log has %d actions, want 12", actions)
	}
}
