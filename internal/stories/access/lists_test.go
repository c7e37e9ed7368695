package access

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const oddName = "São/Paulo & 100%_'"

// startSettled runs a hub whose messages have come to rest. Each id begins with the first letter of its state.
func startSettled(t *testing.T) *hubtest.Hub {
	t.Helper()
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	document := func(group, id, text string) string {
		return fmt.Sprintf(`{"group":%q,"id":%q,"text":%q}`, group, id, text)
	}
	hub.Act("/v1/flows/orders/groups/z/pause", "")
	sent := hub.SendAll("orders", document("a", "c1", ""), document("a", "f1", "bad"), document("a", "p1", ""),
		document(oddName, "c2", ""), document("b", "d1", "bad"), document("z", "p2", ""))
	hub.AwaitState(sent[1].Number, domain.Failed)
	hub.AwaitState(sent[3].Number, domain.Completed)
	hub.AwaitState(sent[4].Number, domain.Failed)
	hub.AwaitState(hub.SendAll("payroll", document("a", "c1", ""), document("b", "f2", "bad"))[1].Number, domain.Failed)
	hub.AwaitCompleted("payroll", 1)
	hub.Post("orders", document(oddName, "c2", "changed"))
	hub.Act(hubtest.MessagePath(sent[4].Number, "/discard"), "")
	return hub
}

func TestListsFilter(t *testing.T) {
	hub := startSettled(t)
	odd := url.QueryEscape(oddName)
	for path, want := range map[string]string{
		"/v1/messages":                             "c1 f1 p1 c2 d1 p2 c1 f2 c2",
		"/v1/messages?flow=&group=&id=&state=":     "c1 f1 p1 c2 d1 p2 c1 f2 c2",
		"/v1/messages?flow=payroll":                "c1 f2",
		"/v1/messages?flow=unknown":                "",
		"/v1/messages?group=a":                     "c1 f1 p1 c1",
		"/v1/messages?group=" + odd:                "c2 c2",
		"/v1/messages?group=%25":                   "",
		"/v1/messages?id=c1":                       "c1 c1",
		"/v1/messages?id=c1&flow=orders&group=a":   "c1",
		"/v1/messages?state=completed":             "c1 c2 c1",
		"/v1/messages?state=pending":               "p1 p2",
		"/v1/messages?state=failed":                "f1 f2 c2",
		"/v1/messages?state=failed&flow=payroll":   "f2",
		"/v1/messages?state=failed&group=a":        "f1",
		"/v1/messages?state=discarded":             "d1",
		"/v1/messages?state=completed&id=f1":       "",
		"/v1/inbox":                                "f1 f2 c2",
		"/v1/inbox?flow=orders":                    "f1 c2",
		"/v1/inbox?backend=bank":                   "f2",
		"/v1/inbox?kind=conflict":                  "c2",
		"/v1/inbox?kind=rejected&step=deliver":     "f1",
		"/v1/groups":                               oddName + " a b z a b",
		"/v1/groups?flow=payroll":                  "a b",
		"/v1/groups?state=blocked":                 "a b",
		"/v1/groups?state=paused":                  "z",
		"/v1/groups?state=idle&flow=orders":        oddName + " b",
		"/v1/groups?group=" + odd:                  oddName,
		"/v1/events?type=message.conflict":         "c2",
		"/v1/events?type=group.paused,flow.paused": "z",
	} {
		var got []string
		for _, item := range hubtest.List[struct{ ID, Group string }](hub, path) {
			if got = append(got, item.ID); item.ID == "" {
				got[len(got)-1] = item.Group
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s lists %q, want %s", path, got, want)
		}
	}
	want := domain.Counts{Accepted: 6, Pending: 2, Completed: 2, Failed: 2, Discarded: 1, Conflicts: 1}
	if flow := hubtest.List[wire.Flow](hub, "/v1/flows")[0]; flow.Counts != want {
		t.Errorf("the counts are %+v, want %+v", flow.Counts, want)
	}
	blocked, entry := hubtest.List[wire.Group](hub, "/v1/groups?state=blocked")[0], hubtest.List[wire.Entry](hub, "/v1/inbox")[0]
	if blocked.BlockedBy == nil || *blocked.BlockedBy != entry.Number || !strings.Contains(entry.Cause, "no such product") || entry.Fix == "" {
		t.Errorf("the group is %+v, and its entry %+v", blocked, entry)
	}
}

func TestPagesAddUpToTheWholeList(t *testing.T) {
	hub := startSettled(t)
	page := func(path string) wire.List[json.RawMessage] {
		return hubtest.Decode[wire.List[json.RawMessage]](t, hub.Do(http.MethodGet, path, ""), http.StatusOK)
	}
	for _, path := range []string{
		"/v1/messages?", "/v1/messages?state=failed&", "/v1/inbox?", "/v1/groups?", "/v1/flows?", "/v1/backends?",
		"/v1/events?", "/v1/events?after=3&type=message.accepted&",
	} {
		whole := page(path)
		var paged []json.RawMessage
		for cursor := new(""); cursor != nil && len(paged) <= len(whole.Items); {
			next := page(path + "limit=1&cursor=" + *cursor)
			if paged, cursor = append(paged, next.Items...), next.Next; len(next.Items) != 1 {
				t.Fatalf("%s: a page has %d items", path, len(next.Items))
			}
		}
		if len(paged) < 2 || whole.Next != nil || whole.Position == 0 || !slices.EqualFunc(paged, whole.Items, slices.Equal) {
			t.Errorf("%s: pages give %s, and the whole list %s", path, paged, whole.Items)
		}
	}
	if body := hub.Do(http.MethodGet, "/v1/events?after=9223372036854775807", "").Body; !strings.HasPrefix(string(body), `{"items":[],`) {
		t.Errorf("past the end of the log there is %s", body)
	}

	hub.Act("/v1/flows/orders/pause", "")
	documents := make([]string, 1100)
	for i := range documents {
		documents[i] = fmt.Sprintf(`{"group":"many","id":%d}`, i)
	}
	hub.SendAll("orders", documents...)
	for query, want := range map[string]int{"": 100, "?limit=1000": 1000, "?limit=5000": 1000} {
		if got := page("/v1/events" + query); len(got.Items) != want || got.Next == nil {
			t.Errorf("%q gives %d events, want %d and a cursor", query, len(got.Items), want)
		}
	}
	for i, event := range hubtest.List[wire.Event](hub, "/v1/events?after=5") {
		if int(event.Position) != i+6 {
			t.Fatalf("position %d follows %d", event.Position, i+5)
		}
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	for _, path := range []string{
		"/v1/messages?flw=orders", "/v1/messages?state=done", "/v1/messages?flow=a&flow=b", "/v1/messages?id=%00", "/v1/messages?group=%E9",
		"/v1/messages?id=100%", "/v1/messages?limit=0", "/v1/messages?limit=-1", "/v1/messages?limit=ten", "/v1/messages?cursor=x",
		"/v1/inbox?kind=broken", "/v1/inbox?cursor=-1", "/v1/groups?state=stuck", "/v1/groups?cursor=!", "/v1/groups?cursor=YWJj",
		"/v1/events?after=-1", "/v1/events?after=99999999999999999999", "/v1/events?type=accepted", "/v1/flows?flow=orders",
	} {
		wantStatus(t, path, hub.Do(http.MethodGet, path, ""), http.StatusBadRequest)
	}
	for _, number := range []string{"0", "1", "-1", "999", "x", "9223372036854775807", "99999999999999999999"} {
		wantStatus(t, number, hub.Do(http.MethodGet, "/v1/messages/"+number, ""), http.StatusNotFound)
	}
	for _, body := range []string{"why", `{"reason": 1}`, `{"reasn": "x"}`, "{} {}", "{}}", "[]"} {
		wantStatus(t, body, hub.Do(http.MethodPost, "/v1/flows/orders/pause", body), http.StatusBadRequest)
	}
}
