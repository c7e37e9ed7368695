package main

import (
	"fmt"
	"time"
)

// history measures a hub with a million finished messages, and with ten million, or more if the soak in between has made them.
func history(l *lab) {
	s := newSink(0)
	defer s.close()
	h := l.millrace(configuration(s, 64, flow("bench", "", plainStep), flow("fill", "", batchStep), flow("rare", "", plainStep)))
	defer h.kill()
	sent := 0
	deliver := func(flow string, count int) float64 {
		sent += count
		return h.deliver(s, bulk(flow, sent-count, count))
	}
	rate := func() float64 {
		l.sql("bench", "CHECKPOINT") // so that writing out what came before is not counted
		return medianOfThree(func() float64 { return deliver("bench", l.scaled(60_000)) })
	}
	empty := rate()
	report("history: empty hub", "%.0f/s", empty)
	for _, size := range []int{l.scaled(1_000_000), l.scaled(10_000_000)} {
		for sent < size {
			deliver("fill", min(size-sent, 100_000))
		}
		deliver("rare", 1)
		name, full := fmt.Sprintf("history of %d: ", sent), rate()
		l.target(name+"throughput", full >= 0.8*empty, "80%", "%.0f/s, %.0f%% of empty", full, 100*full/empty)
		time.Sleep(time.Second)
		ready := h.restart()
		l.target(name+"start after a kill", ready < 2*time.Second, "2 s", "%.2f s", ready.Seconds())
		h.slowest(name+"slowest list or search", 100*time.Millisecond,
			"/v1/flows", "/v1/inbox", "/v1/inbox/causes", "/v1/groups", "/v1/groups?state=blocked", "/v1/backends", "/v1/pools",
			"/v1/messages", "/v1/messages?flow=rare", "/v1/messages?group=g-7", "/v1/messages?flow=rare&group=g-7", "/v1/messages?flow=bench&group=none",
			fmt.Sprintf("/v1/messages?id=m-%d", size/2), fmt.Sprintf("/v1/messages?cursor=%d", size), "/v1/messages?state=completed",
			"/v1/messages?state=pending", "/v1/messages?state=failed", "/v1/messages?group=g-7&state=pending", "/v1/messages/3",
			"/v1/messages?flow=fill", fmt.Sprintf("/v1/messages?flow=bench&cursor=%d", size), "/v1/messages?flow=bench&state=completed", "/v1/events?message=3",
			fmt.Sprintf("/v1/events?after=%d", size), "/v1/events?type=backend.halted")
		past := fmt.Sprintf("?as_of=%d", 2*size)
		h.slowest(name+"slowest as_of", 2*time.Second, "/v1/inbox"+past, "/v1/groups"+past, "/v1/backends"+past)
		report(name+"disk", "%.0f B a message", l.number("SELECT pg_database_size('bench')")/float64(sent))
		if size == l.scaled(1_000_000) {
			events := int(l.number("SELECT max(last) FROM millrace.heads"))
			rebuilt := perSecond(events, timed(func() { l.run("rebuild", "--database", l.url("bench")) }))
			l.target(name+"rebuild", rebuilt >= 150_000, "150,000", "%.0f events/s", rebuilt)
			report(name+"verify", "%.0f events/s", perSecond(events, timed(func() { l.run("verify", "--database", l.url("bench")) })))
			h.restart()
			h.soak(func(count int) { deliver("bench", count) })
		}
	}
}

// slowest times some reads, and holds the worst of them against a limit.
func (h *hub) slowest(what string, limit time.Duration, paths ...string) {
	worst, worstPath := time.Duration(0), ""
	for _, path := range paths {
		if took := h.timeGet(path); took > worst {
			worst, worstPath = took, path
		}
	}
	h.target(what, worst <= limit, limit.String(), "%d ms, %s", worst.Milliseconds(), worstPath)
}
