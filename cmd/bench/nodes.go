package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// nodes measures what more nodes add, and the log's ceiling, which they cannot pass.
func nodes(l *lab) {
	const workers, delay = 16, 20 * time.Millisecond
	rate := func(count int) float64 {
		s := newSink(delay)
		defer s.close()
		hubs := l.millrace(configuration(s, workers, flow("bench", "", plainStep))).grow(count)
		defer hubs.kill()
		return hubs[0].deliver(s, bulk("bench", 0, l.scaled(5000*count)))
	}
	one, three := rate(1), rate(3)
	l.target("nodes: 16 workers each, a 20 ms backend", three >= 2.5*one, "2.5x", "%.0f/s on one, %.0f/s on three: %.2fx", one, three, three/one)
	defer l.delayCommits(0)
	for _, added := range []time.Duration{0, time.Millisecond, 5 * time.Millisecond} {
		l.delayCommits(added)
		for _, count := range []int{1, 3} {
			ceiling(l, fmt.Sprintf("log with %s added to each commit, nodes: %d", added, count), count)
		}
	}
}

func (l *lab) delayCommits(by time.Duration) {
	l.sql("postgres", fmt.Sprintf("ALTER SYSTEM SET commit_delay = %d", by.Microseconds()), "ALTER SYSTEM SET commit_siblings = 0", "SELECT pg_reload_conf()")
}

// ceiling times intake alone, whose events are the log's heaviest; then whole messages in bulk, and in one group.
func ceiling(l *lab, name string, count int) {
	s := newSink(0)
	defer s.close()
	hubs := l.millrace(configuration(s, 64, flow("bench", "", plainStep), flow("held", "", "{name: last, backend: away, path: /last}"))).grow(count)
	defer hubs.kill()
	many := l.scaled(60_000)
	arrivals := s.expect(bulk("bench", 0, many))
	whole := perSecond(many, timed(func() {
		hubs.send(bulk("bench", 0, many))
		arrivals.await(l)
	}))
	hot := bulk("bench", many, l.scaled(500))
	hot.groups = 1
	serial := hubs[0].deliver(s, hot)
	hubs[0].act("/v1/backends/away/suspend")
	intake := perSecond(2*many, timed(func() { hubs.send(bulk("held", 0, 2*many)) }))
	report(name, "intake alone %.0f/s; delivered %.0f/s; in one group %.0f/s", intake, whole, serial)
}

// cluster is the nodes of one hub.
type cluster []*hub

// grow adds nodes until there are so many, and returns once each has its share of the shards.
func (h *hub) grow(count int) cluster {
	all := cluster{h}
	for len(all) < count {
		next := *h
		next.address = "127.0.0.1:" + strconv.Itoa(freePort())
		next.command = append(slices.Clone(h.command[:len(h.command)-1]), next.address)
		next.start()
		all = append(all, &next)
	}
	type node struct{ Shards []int }
	h.await("the nodes share the shards", time.Minute, func() bool {
		var listed struct{ Items []node }
		check(json.Unmarshal(must(h.request(http.MethodGet, "/v1/nodes", nil, http.StatusOK)), &listed))
		return !slices.ContainsFunc(listed.Items, func(n node) bool { return len(n.Shards) < 64/count || len(n.Shards) > 64/count+1 })
	})
	return all
}

// send gives each node an equal part of the traffic.
func (c cluster) send(t traffic) {
	var senders errgroup.Group
	for i, h := range c {
		part := t
		part.first = t.first + t.count*i/len(c)
		part.count = t.first + t.count*(i+1)/len(c) - part.first
		senders.Go(func() (err error) {
			defer catch(&err)
			h.send(part)
			return nil
		})
	}
	check(senders.Wait())
}

func (c cluster) kill() {
	for _, h := range c {
		h.kill()
	}
}
