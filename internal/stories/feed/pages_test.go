package feed

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestFiltersAgreeWithTheWholeLog(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	complete(hub, 1, 5)
	number := hub.Send("returns", order(1))
	hub.AwaitCompleted("returns", 1)
	hub.Send("returns", order(1))
	hub.Act("/v1/flows/returns/pause", "")
	complete(hub, 6, 9)
	all := hubtest.List[wire.Event](hub, "/v1/events")

	filters := map[string]func(wire.Event) bool{
		"type=message.*":                func(e wire.Event) bool { return strings.HasPrefix(string(e.Type), "message.") },
		"type=flow.*&type=shards.taken": func(e wire.Event) bool { return e.Type == "flow.paused" || e.Type == "shards.taken" },
		"flow=returns":                  func(e wire.Event) bool { return e.Flow == "returns" },
		"actor=local":                   func(e wire.Event) bool { return e.Actor == "local" },
		"flow=orders&type=step.*":       func(e wire.Event) bool { return e.Flow == "orders" && e.Type == "step.succeeded" },
		fmt.Sprint("message=", number):  func(e wire.Event) bool { return e.Message != nil && *e.Message == number },
		fmt.Sprintf("message=%d&after=%[1]d&type=message.duplicate", number): func(e wire.Event) bool { return e.Type == "message.duplicate" },
	}
	for _, at := range all {
		since, until := at.Time.In(time.FixedZone("", 3600)), at.Time.Add(time.Microsecond)
		filters["since="+url.QueryEscape(since.Format(time.RFC3339Nano))] = func(e wire.Event) bool { return !e.Time.Before(since) }
		filters["until="+until.Format(time.RFC3339Nano)] = func(e wire.Event) bool { return e.Time.Before(until) }
	}
	for query, passes := range filters {
		var got []wire.Event
		for cursor := new(""); cursor != nil; {
			page := hubtest.Decode[wire.List[wire.Event]](t, hub.Do(http.MethodGet, "/v1/events?limit=3&"+query+"&cursor="+*cursor, ""), http.StatusOK)
			got, cursor = append(got, page.Items...), page.Next
		}
		wantEvents(t, query, got, slices.DeleteFunc(slices.Clone(all), func(e wire.Event) bool { return !passes(e) }))
	}
	for _, query := range []string{"since=2999-01-01T00:00:00Z", "until=" + all[0].Time.Format(time.RFC3339Nano), "message=999999", "flow=none"} {
		if got := hubtest.List[wire.Event](hub, "/v1/events?"+query); len(got) > 0 {
			t.Errorf("%s gives %v", query, positions(got))
		}
	}
	for query, want := range map[string]string{
		"type=order.*": "message.*", "since=2026-03-01": "zone", "message=0": "start at 1",
		"since=2026-03-02T00:00:00Z&until=2026-03-01T00:00:00Z": "swap",
	} {
		if problem := hubtest.Decode[wire.Problem](t, hub.Do(http.MethodGet, "/v1/events?"+query, ""), http.StatusBadRequest); !strings.Contains(problem.Detail, want) {
			t.Errorf("%s: %s", query, problem.Detail)
		}
	}
}

func TestRareEventsAreFoundAcrossALongStretchWithoutAny(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	hub.Act("/v1/flows/returns/pause", "")
	hub.Stop()
	pad(t, hub, 110_000, "{}")
	hub.Start()
	hub.Act("/v1/flows/returns/resume", "")
	got := hubtest.List[wire.Event](hub, "/v1/events?type=flow.*")
	if len(got) != 2 || got[0].Type != "flow.paused" || got[1].Type != "flow.resumed" {
		t.Fatalf("got %+v", got)
	}
	wantEvents(t, "by flow, which no index serves", hubtest.List[wire.Event](hub, "/v1/events?flow=returns"), got)
	wantEvents(t, "followed", follow(t, hub, "?flow=returns").take(2), got)
}
