package feed

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

func TestFollowingResumesAfterAKillAndEndsCleanlyAtShutdown(t *testing.T) {
	t.Parallel()
	const query = "?type=message.completed&after=1"
	hub := hubtest.Start(t, twoFlows(t))
	complete(hub, 1, 3)
	first := follow(t, hub, query)
	complete(hub, 4, 8)
	got := first.take(6)

	hub.Kill()
	hub.Start()
	second := follow(t, hub, query, "Last-Event-ID", fmt.Sprint(got[5].Position))
	complete(hub, 9, 10)
	wantEvents(t, "followed", append(got, second.take(4)...), hubtest.List[wire.Event](hub, "/v1/events"+query))

	for last, status := range map[string]int{"seven": http.StatusBadRequest, "999999": http.StatusConflict} {
		hubtest.Decode[wire.Problem](t, hub.Do(http.MethodGet, "/v1/events", "", "Accept", "text/event-stream", "Last-Event-ID", last), status)
	}
	hub.Stop()
	if more := second.take(1); more != nil {
		t.Errorf("after the end came %+v", more)
	}
}

func TestAnIdleFollowerIsKeptAlive(t *testing.T) {
	t.Parallel()
	f := follow(t, hubtest.Start(t, twoFlows(t)), "?type=message.*")
	for comments := 0; comments < 2; {
		if !f.lines.Scan() {
			t.Fatalf("the stream ended after %d comments: %v", comments, f.lines.Err())
		}
		if strings.HasPrefix(f.lines.Text(), ":") {
			comments++
		}
	}
}

func TestFollowingEndsWhenItsTokenIsWithdrawn(t *testing.T) {
	t.Parallel()
	kept := twoFlows(t) + "tokens:\n  ops: {secret: for-ops, role: operate}\n"
	hub := hubtest.Start(t, kept+"  audit: {secret: for-audit, role: read}\n")
	hub.Token = "for-ops"
	ops := follow(t, hub, "?type=message.accepted", "Authorization", "Bearer for-ops")
	audit := follow(t, hub, "?type=message.accepted", "Authorization", "Bearer for-audit")
	idle := follow(t, hub, "?type=group.*", "Authorization", "Bearer for-audit")
	if !hub.Reload(kept) {
		t.Fatal("the reload was refused")
	}
	hub.Send("orders", order(1))
	if got, leaked := ops.take(1), append(audit.take(1), idle.take(1)...); len(got) != 1 || len(leaked) != 0 {
		t.Errorf("the token that stayed got %d events, and the one withdrawn %d", len(got), len(leaked))
	}
}

func TestFollowersThatReadNothingHarmNobody(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	hub.Stop()
	pad(t, hub, 1500, `{"node":"`+strings.Repeat("n", 8000)+`"}`) // more than a socket's buffers take
	hub.Start()
	var stalled *follower
	for range 10 { // more than the API has connections
		stalled = follow(t, hub, "")
	}
	live := follow(t, hub, "?type=message.completed")
	complete(hub, 1, 3)
	wantEvents(t, "beside them", live.take(3), hubtest.List[wire.Event](hub, "/v1/events?type=message.completed"))
	all := hubtest.List[wire.Event](hub, "/v1/events")
	wantEvents(t, "once it reads", stalled.take(len(all)), all)
	hub.Stop()
}

func TestAFollowerWaitsOutTheDatabase(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, twoFlows(t))
	database := pgtest.Proxy(t, hub.Database)
	hub.Database = database.URL()
	hub.Start()
	f := follow(t, hub, "?type=message.completed")
	complete(hub, 1, 2)
	ready := func() bool { return hub.Do(http.MethodGet, "/readyz", "").Status == http.StatusOK }
	database.Cut()
	hubtest.Eventually(t, "the hub misses its database", func() bool { return !ready() })
	database.Restore()
	hubtest.Eventually(t, "an order is taken", func() bool { return hub.Post("orders", order(3)).Status == http.StatusAccepted })
	got := f.take(3)
	hub.Stop()
	if got = append(got, f.take(math.MaxInt)...); len(got) != 3 {
		t.Errorf("got the events %v, want three", positions(got))
	}
}
