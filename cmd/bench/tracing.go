package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"
)

// tracing measures what exporting every message's trace costs bulk traffic. The
// clock runs until the last span is out; the collector throws them away unread.
func tracing(l *lab) {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer collector.Close()
	count := l.scaled(200_000)
	rate := func(env ...string) float64 {
		s := newSink(0)
		defer s.close()
		h := l.millrace(configuration(s, 64, flow("bench", "", plainStep)), env...)
		defer h.kill()
		return perSecond(count, timed(func() {
			h.deliver(s, bulk("bench", 0, count))
			caughtUp := fmt.Sprintf("SELECT count(*) FROM millrace.cursors WHERE name = 'traces' AND position >= %d", 3*count)
			l.await("the traces are exported", 5*time.Minute, func() bool { return env == nil || l.number(caughtUp) == 1 })
		}))
	}
	var costs []float64
	for range l.runs {
		plain := rate()
		costs = append(costs, 1-rate("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)/plain)
	}
	l.target("tracing every message", median(costs) <= 0.25, "25%", "costs %.0f%% of bulk throughput", 100*median(costs))
}
