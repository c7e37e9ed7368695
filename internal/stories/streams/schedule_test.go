package streams_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

const inOrder = "group: .schedule"

// ticksOf leaves out calls that are repeated under one key.
func ticksOf(t *testing.T, calls []hubtest.Call) (ticks []time.Time) {
	for _, call := range slices.CompactFunc(calls, func(a, b hubtest.Call) bool { return a.Key() == b.Key() }) {
		var body struct{ Tick time.Time }
		must(t, json.Unmarshal([]byte(call.Body), &body))
		ticks = append(ticks, body.Tick)
	}
	return ticks
}

func TestEachTickFiresOnceAcrossNodesKillsAndOutages(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	config := sourceTo(erp, `kind: schedule, cron: "* * * * * *", missed: all`, inOrder)
	first, second := hubtest.New(t, config), hubtest.New(t, config)
	places, proxy := connect(t, first.Database), pgtest.Proxy(t, first.Database)
	second.Database = proxy.URL()
	first.Start()
	ready := second.Launch()
	erp.AwaitCalls(3)
	first.Kill()
	// As if it had died between the commit and the note of its place.
	places.run(`UPDATE millrace.source_places SET place = to_jsonb($1::timestamptz)`, ticksOf(t, erp.Calls())[0])
	ready()
	erp.AwaitCalls(len(erp.Calls()) + 2)
	<-proxy.LoseReply([]byte("source_places"))
	ticks := ticksOf(t, erp.AwaitCalls(len(erp.Calls())+3))
	for i := 1; i < len(ticks); i++ {
		if ticks[i].Sub(ticks[i-1]) != time.Second {
			t.Fatalf("the ticks are not one a second: %v", ticks)
		}
	}
}

func TestTicksMissedWhileTheHubWasDown(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("Asia/Kolkata")
	must(t, err)
	last := time.Now().In(zone).Add(-2 * time.Hour).Truncate(time.Minute)
	daily := fmt.Sprintf(`kind: schedule, cron: "%d %d * * *", time_zone: Asia/Kolkata`, last.Minute(), last.Hour())
	for missed, daysAgo := range map[string][]int{"": {0}, ", missed: all": {2, 1, 0}, ", missed: skip": nil} {
		t.Run("default"+missed, func(t *testing.T) {
			t.Parallel()
			erp := hubtest.NewBackend(t, nil)
			hub := hubtest.Start(t, sourceTo(erp, daily+missed, inOrder))
			places := connect(t, hub.Database)
			places.await(`SELECT count(*) FROM millrace.source_places`, "1")
			hub.WantNoEvents("message.accepted")
			hub.Stop()
			places.run(`UPDATE millrace.source_places SET place = to_jsonb(now() - interval '3 days')`)
			hub.Start()
			places.await(`SELECT (place #>> '{}')::timestamptz > now() - interval '3 hours' FROM millrace.source_places`, "true")
			var wanted []string
			for _, days := range daysAgo {
				wanted = append(wanted, fmt.Sprintf(`{"schedule":"shop","tick":%q}`, last.AddDate(0, 0, -days).Format(time.RFC3339)))
			}
			want(t, "messages", []int{len(hub.EventsOf("message.accepted"))}, len(wanted))
			want(t, "delivered", bodiesOf(erp.AwaitCalls(len(wanted))), wanted...)
			if len(wanted) > 0 {
				hubtest.AwaitItem(hub, "/v1/messages", func(m wire.Message) bool { return m.ID == "shop:"+last.UTC().Format(time.RFC3339) })
			}
		})
	}
}

func TestATickThatTheFlowCannotReadGoesToTheInbox(t *testing.T) {
	t.Parallel()
	config := sourceTo(hubtest.NewBackend(t, nil), `kind: schedule, cron: "* * * * * *", time_zone: America/Sao_Paulo`, "id: .orderNr")
	hub := hubtest.Start(t, config)
	hubtest.WantText(t, awaitUnreadable(hub).Place, "the tick at")
	hubtest.WantText(t, doctor(t, hub, config), "ok source shop", "the next tick is", "-03:00")
}
