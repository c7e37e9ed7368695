// Package metrics serves the engine's state to Prometheus. It reads that state
// when it is scraped, so the work itself counts nothing for it.
package metrics

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/observability/traces"
)

// Sources are where the figures come from.
type Sources struct {
	Engine func() *engine.Engine // gives nil while the node starts or stops
	Polled func(context.Context) ([]wire.Source, error)
	Traces *traces.Exporter // nil when tracing is off
}

// Handler answers scrapes.
func Handler(sources Sources) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&hub{Sources: sources}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("millrace_"+name, help, labels, nil)
}

var (
	active        = describe("node_active", "1 if this node runs the hub and can take work.")
	events        = describe("events_total", "Events in the log.")
	projectionLag = describe("projection_lag_events", "Events that the lists do not show yet.")

	received  = describe("messages_received_total", "Messages sent to the hub, by its answer.", "flow", "status")
	ended     = describe("messages_ended_total", "Messages that ended other than by completing.", "flow", "state")
	completed = describe("messages_completed", "Completed messages. Cancelling one takes it off, so this is no counter.", "flow")
	pending   = describe("messages_pending", "The backlog: messages that have not ended, and are not in the inbox.", "flow")
	oldest    = describe("oldest_pending_seconds", "How long the oldest pending message has been pending.", "flow")
	inbox     = describe("inbox_entries", "Open inbox entries.", "flow", "kind")
	paused    = describe("flow_paused", "1 if the flow is paused.", "flow")

	backendState   = describe("backend_state", "1 for the state that the backend is in.", "backend", "state")
	backendWaiting = describe("backend_waiting_messages", "Pending messages whose group's next call is to the backend.", "backend")

	workers = describe("pool_workers", "The pool's size.", "pool")
	busy    = describe("pool_busy_workers", "Workers that are making a call.", "pool")
	queued  = describe("pool_queued_calls", "Calls that wait to be made.", "pool")
	wait    = describe("step_wait_seconds", "How long calls waited in the pool's queue.", "pool", "flow", "step")
	work    = describe("step_work_seconds", "How long calls kept a worker busy.", "pool", "flow", "step")

	exportLag     = describe("trace_export_lag_events", "Events whose spans the collector has not taken yet.")
	exportStalled = describe("trace_export_stalled_seconds", "How long the collector has been failing.")
	spans         = describe("trace_spans_total", "Spans that the collector took, or refused for good.", "result")
)

// hub collects Millrace's own figures.
type hub struct {
	Sources
	scraping sync.Mutex // scrapes take turns, so that many cannot crowd out the engine
	census   censusTaker
	counted  *engine.Engine // whose census that is
}

// Describe names nothing, since which metrics there are depends on what the node is doing.
func (*hub) Describe(chan<- *prometheus.Desc) {}

func (h *hub) Collect(metrics chan<- prometheus.Metric) {
	h.scraping.Lock()
	defer h.scraping.Unlock()
	out, e := scrape(metrics), h.Engine()
	out.gauge(active, flag(e != nil && e.Available()))
	if e == nil {
		return
	}
	if h.counted != e {
		h.counted, h.census = e, censusTaker{take: e.Census}
	}
	census, vitals := h.census.latest(), e.Vitals()
	out.counter(events, float64(vitals.Position))
	out.gauge(projectionLag, float64(vitals.Position-vitals.Projected))
	for name, flow := range vitals.Flows {
		out.flow(name, flow, cmp.Or(census[name], new(engine.FlowCensus)), vitals.Now)
	}
	backends, _ := e.Backends()
	for _, backend := range backends {
		out.backend(backend)
	}
	out.sources(h.Polled)
	pools, _ := e.Pools()
	for _, pool := range pools {
		out.pool(pool)
	}
	if h.Traces != nil {
		out.export(h.Traces.Progress(), vitals.Position)
	}
}

func (s scrape) flow(name string, flow engine.FlowVitals, census *engine.FlowCensus, now domain.Time) {
	s.counter(received, float64(flow.Accepted), name, "accepted")
	s.counter(received, float64(flow.Duplicates), name, "duplicate")
	s.counter(received, float64(flow.Conflicts), name, "conflict")
	s.counter(received, float64(flow.Unreadable), name, "unreadable")
	s.counter(ended, float64(flow.Discarded), name, string(domain.Discarded))
	s.counter(ended, float64(flow.Resolved), name, string(domain.Resolved))
	s.counter(ended, float64(flow.Cancelled), name, string(domain.Cancelled))
	s.counter(ended, float64(flow.Returned), name, string(domain.Returned))
	s.gauge(completed, float64(flow.Completed), name)
	s.gauge(pending, float64(flow.Pending), name)
	age := 0.0
	if flow.Pending > 0 && census.Oldest != 0 {
		age = max(now.Sub(census.Oldest).Seconds(), 0)
	}
	s.gauge(oldest, age, name)
	s.gauge(paused, flag(flow.Paused), name)
	for _, kind := range domain.Kinds() {
		s.gauge(inbox, float64(census.Inbox[kind]), name, string(kind))
	}
}

func (s scrape) backend(backend engine.Backend) {
	for _, state := range []domain.BackendState{domain.BackendActive, domain.BackendIsSuspended, domain.BackendIsHalted} {
		s.gauge(backendState, flag(backend.State == state), backend.Name, string(state))
	}
	s.gauge(backendWaiting, float64(backend.Waiting), backend.Name)
}

func (s scrape) export(progress traces.Progress, head domain.Position) {
	if progress.Position != 0 {
		s.gauge(exportLag, float64(max(head-progress.Position, 0)))
	}
	s.gauge(exportStalled, progress.Stalled.Seconds())
	s.counter(spans, float64(progress.Exported), "exported")
	s.counter(spans, float64(progress.Refused), "refused")
}
