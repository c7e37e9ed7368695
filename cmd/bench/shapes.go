package main

import "fmt"

// shapes measures awkward traffic, each at one size and at ten times it. Where nothing is quadratic the two rates are alike.
func shapes(l *lab) {
	for _, shape := range []struct {
		name, settings string
		size           int
		traffic        func(count int) traffic
	}{
		{"one hot group", "", 1000, func(n int) traffic { return traffic{count: n, groups: 1, pad: 450, conns: 1, batch: 500} }},
		{"a group for each message", "", 100_000, func(n int) traffic { return traffic{count: n, groups: n, pad: 450, conns: 4, batch: 500} }},
		{"one group, sent in reverse", inSequence, 10_000, func(n int) traffic {
			return traffic{count: n, groups: 1, pad: 450, conns: 1, batch: 500, arrange: reversed}
		}},
		{"bodies of 1 MB", "", 100, func(n int) traffic { return traffic{count: n, groups: 1000, pad: 1_000_000, conns: 4, batch: 1} }},
		{"requests of 64 MiB, all at once", "", 430, func(n int) traffic {
			return traffic{count: n, groups: 1000, pad: 1_000_000, conns: 64, batch: 67}
		}},
	} {
		for _, count := range []int{l.scaled(shape.size), l.scaled(10 * shape.size)} {
			t := shape.traffic(count)
			t.flow = "bench"
			measureShape(l, fmt.Sprintf("%s, %d messages", shape.name, count), shape.settings, t)
		}
	}
}

func measureShape(l *lab, name, settings string, t traffic) {
	s := newSink(0)
	defer s.close()
	h := l.millrace(configuration(s, 64, flow("bench", settings, plainStep)))
	defer h.kill()
	rate := h.deliver(s, t)
	s.arrivals.Load().checkOrder()
	report(name, "%.0f/s, peak memory %d MB", rate, h.megabytes("VmHWM"))
}
