package main

import (
	"fmt"
	"time"
)

// backlog measures a hub with messages of 2 KB waiting behind a suspended backend: 100,000, and a million.
func backlog(l *lab) {
	for _, size := range []int{l.scaled(100_000), l.scaled(1_000_000)} {
		backlogOf(l, size)
		ungroupedBacklog(l, size)
	}
}

// ungroupedBacklog is the costliest kind, since each message is a group with a call to make.
func ungroupedBacklog(l *lab, size int) {
	s := newSink(0)
	defer s.close()
	h := l.millrace(configuration(s, 64, "held: {id: .id, steps: [{name: last, backend: away}]}"))
	defer h.kill()
	h.act("/v1/backends/away/suspend")
	held := bulk("held", 0, size)
	held.pad = 2000
	h.send(held)
	time.Sleep(2 * time.Second)
	resident := h.megabytes("VmRSS")
	l.target(fmt.Sprintf("backlog of %d without groups: memory", size), resident < 500, "500 MB", "%d MB; ready %.1f s after a kill", resident, h.restart().Seconds())
}

func backlogOf(l *lab, size int) {
	s := newSink(0)
	defer s.close()
	h := l.millrace(configuration(s, 64, flow("bench", "", plainStep), flow("held", "", "{name: last, backend: away, path: /last}")))
	defer h.kill()
	name, other := fmt.Sprintf("backlog of %d: ", size), l.scaled(60_000)
	held, alike := bulk("held", 0, size), bulk("bench", 0, other)
	held.pad, alike.pad = 2000, 2000
	unhindered, sent := h.deliver(s, alike), 0
	rate := func() float64 {
		l.sql("bench", "CHECKPOINT") // so that writing out what came before is not counted
		return medianOfThree(func() float64 {
			sent += other
			return h.deliver(s, bulk("bench", sent, other))
		})
	}
	before := rate()

	h.act("/v1/backends/away/suspend")
	report(name+"intake", "%.0f/s", perSecond(size, timed(func() { h.send(held) })))
	time.Sleep(2 * time.Second)
	resident := h.megabytes("VmRSS")
	l.target(name+"memory", resident < 500, "500 MB", "%d MB, at its peak %d MB", resident, h.megabytes("VmHWM"))
	idle := h.idleShare(10 * time.Second)
	l.target(name+"CPU while waiting", idle < 0.05, "5%", "%.1f%% of a core", 100*idle)
	beside := rate()
	h.slowest(name+"slowest list", 100*time.Millisecond, "/v1/messages?state=pending", "/v1/messages?state=pending&flow=bench",
		"/v1/messages?state=completed&flow=held", "/v1/groups?state=running", "/v1/backends", "/v1/pools", "/metrics")
	time.Sleep(time.Second)
	ready := h.restart()
	l.target(name+"start after a kill", ready < 10*time.Second, "10 s", "%.1f s, %d MB", ready.Seconds(), h.megabytes("VmRSS"))

	arrivals := s.expect(held)
	drained := perSecond(size, timed(func() {
		h.act("/v1/backends/away/resume")
		arrivals.await(l)
	}))
	l.target(name+"draining", drained >= unhindered, "bulk speed", "%.0f/s, and %.0f/s for the same messages in bulk", drained, unhindered)
	// The database is larger afterwards too, so this tells the backlog's cost from that of its history.
	h.awaitCompleted("held", size, time.Minute)
	report(name+"another flow", "%.0f/s beside it; %.0f/s before, and %.0f/s once it has drained", beside, before, rate())
}
