package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Every hub in a race collects garbage at this setting, which helps the peers most.
	raceGCPercent = 400
	// settle lets a hub record its last outcomes before its costs are read.
	settle = 300 * time.Millisecond

	river     = "river -workers 512 -poll 10ms"
	riverBulk = "river -river-fast -workers 512"
	dbos      = "dbos -dbos-queue -workers 2000 -poll 100ms"
)

// race is one workload. Millrace deduplicates, keeps each group in order and
// records every outcome; the peers are spared what they lack.
type race struct {
	name                         string
	conns, batch, steps, workers int
	pace, delay                  time.Duration // between sends; in each call of the sink
	shuffled, batched            bool
	entrants                     []entrant // Millrace first
}

// entrant is a hub with its best flags, a number of messages that takes it a
// few seconds, and the lead that Millrace should have over it.
type entrant struct {
	hub   string
	count int
	lead  float64
}

var races = []race{
	{name: "single", conns: 64, batch: 1, steps: 1, workers: 64, entrants: []entrant{
		{"millrace", 50000, 0}, {river, 12000, 4}, {dbos, 6000, 4}, {"watermill", 25000, 2}, {"proxy", 80000, 0}}},
	{name: "bulk", conns: 4, batch: 500, steps: 1, workers: 64, entrants: []entrant{
		{"millrace", 120000, 0}, {riverBulk, 50000, 2}, {dbos, 8000, 2}, {"watermill -batch 5000", 100000, 1}, {"proxy", 180000, 0}}},
	{name: "chain", conns: 64, batch: 1, steps: 3, workers: 64, entrants: []entrant{
		{"millrace", 30000, 0}, {river, 4000, 6}, {dbos, 3500, 6}, {"watermill", 9000, 3}, {"proxy", 45000, 0}}},
	{name: "slow", conns: 4, batch: 500, steps: 1, workers: 512, delay: 20 * time.Millisecond, entrants: []entrant{
		{"millrace", 80000, 0}, {"river -river-fast", 40000, 2}, {"dbos -dbos-queue -poll 20ms", 8000, 2}, {"watermill -shards 128", 16000, 2}, {"proxy", 90000, 0}}},
	// No peer resequences or batches: River delivers one by one, as it likes.
	{name: "resequence", conns: 4, batch: 500, steps: 1, workers: 64, shuffled: true, entrants: []entrant{
		{"millrace", 100000, 0}, {riverBulk, 50000, 1.5}}},
	{name: "batch", conns: 4, batch: 500, steps: 1, workers: 64, batched: true, entrants: []entrant{
		{"millrace", 200000, 0}, {riverBulk, 50000, 3.5}}},
	{name: "latency", conns: 64, batch: 1, steps: 1, workers: 64, pace: 5 * time.Millisecond, entrants: []entrant{
		{"millrace", 800, 0}, {"dbos", 800, 1.2}, {"river", 800, 1.5}, {"watermill -shards 1 -poll 1ms", 800, 1.5}, {"proxy", 800, 0}}},
}

// lap is one entrant's figures in one round. Costs are for each message.
type lap struct{ rate, p50, p99, hubMicros, postgresMicros, loadMicros, walBytes float64 }

func (e entrant) name() string { return strings.Fields(e.hub)[0] }

func (r race) run(l *lab) {
	entrants := slices.DeleteFunc(slices.Clone(r.entrants), func(e entrant) bool {
		return e.name() != "millrace" && !slices.Contains(strings.Split(l.peers, ","), e.name())
	})
	rounds := make([][]lap, l.runs)
	for round := range rounds {
		for _, e := range entrants {
			rounds[round] = append(rounds[round], r.lap(l, e))
		}
	}
	of := func(figure func([]lap) float64) float64 {
		var figures []float64
		for _, round := range rounds {
			figures = append(figures, figure(round))
		}
		return median(figures)
	}
	for i, e := range entrants {
		text := fmt.Sprintf("%6.0f/s", of(func(laps []lap) float64 { return laps[i].rate }))
		lead := of(func(laps []lap) float64 { return laps[0].rate / laps[i].rate })
		if r.pace > 0 {
			text = fmt.Sprintf("p50 %.2f p99 %.2f ms", of(func(laps []lap) float64 { return laps[i].p50 }), of(func(laps []lap) float64 { return laps[i].p99 }))
			lead = of(func(laps []lap) float64 { return laps[i].p50 / laps[0].p50 })
		}
		what := fmt.Sprintf("%-10s %-9s %s  µs: hub %.0f pg %.0f load %.0f  wal %.0f B", r.name, e.name(), text, of(func(laps []lap) float64 { return laps[i].hubMicros }),
			of(func(laps []lap) float64 { return laps[i].postgresMicros }), of(func(laps []lap) float64 { return laps[i].loadMicros }),
			of(func(laps []lap) float64 { return laps[i].walBytes }))
		switch {
		case e.lead > 0:
			l.target(what, lead >= e.lead, fmt.Sprintf("%gx", e.lead), "lead %.2fx", lead)
		case i > 0:
			report(what, "lead %.2fx", lead)
		default:
			report(what, "")
		}
	}
}

func (r race) start(l *lab, e entrant, s *sink) *hub {
	env := "GOGC=" + strconv.Itoa(raceGCPercent)
	if e.name() != "millrace" {
		urls := append(slices.Repeat([]string{s.url + "/step"}, r.steps-1), s.url+"/last")
		command := []string{filepath.Join(l.folder, "peerhub"), "-db", l.url("bench"), "-steps", strings.Join(urls, ","), "-workers", strconv.Itoa(r.workers), "-peer"}
		return l.launch([]string{env}, slices.Concat(command, strings.Fields(e.hub), []string{"-listen"})...)
	}
	var steps []string
	for i := 1; i < r.steps; i++ {
		steps = append(steps, fmt.Sprintf("{name: step%d, backend: sink, path: /step}", i))
	}
	settings, last := "", plainStep
	if r.shuffled {
		settings = inSequence
	}
	if r.batched {
		last = batchStep
	}
	return l.millrace(configuration(s, r.workers, flow("bench", settings, append(steps, last)...)), env)
}

func (r race) lap(l *lab, e entrant) (figures lap) {
	s := newSink(r.delay)
	defer s.close()
	h := r.start(l, e, s)
	defer h.kill()
	t := traffic{flow: "bench", count: l.scaled(e.count), groups: l.groups, pad: l.pad, conns: r.conns, batch: r.batch, pace: r.pace}
	if r.shuffled {
		t.arrange = shuffled
	}
	time.Sleep(settle)
	before, a := h.usage(), s.expect(t)
	sentAt := h.send(t)
	a.await(l)
	figures.rate = perSecond(t.count, time.Since(a.began))
	time.Sleep(settle)
	if e.name() == "millrace" { // no work may be put off until after the clock has stopped
		a.checkOrder()
		h.awaitCompleted("bench", t.count, time.Second)
	}
	after, count := h.usage(), float64(t.count)
	figures.hubMicros = float64((after.hub - before.hub).Microseconds()) / count
	figures.postgresMicros = float64((after.postgres - before.postgres).Microseconds()) / count
	figures.loadMicros = float64((after.load - before.load).Microseconds()) / count
	figures.walBytes = (after.wal - before.wal) / count
	if r.pace > 0 {
		latencies := make([]float64, t.count)
		for i := range latencies {
			latencies[i] = a.began.Add(time.Duration(a.seenAt[i].Load())).Sub(sentAt[i]).Seconds() * 1000
		}
		slices.Sort(latencies)
		figures.p50, figures.p99 = latencies[t.count/2], latencies[t.count*99/100]
	}
	return figures
}
