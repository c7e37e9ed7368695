package api

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/internal/wire"
)

// Telemetry says how the server is looked into.
type Telemetry struct {
	Metrics http.Handler // nil serves none
	Senders *slog.Logger // nil logs none
}

func (s *Server) metrics(c *call) error {
	if s.Telemetry.Metrics == nil {
		return problem(http.StatusNotFound, "this hub collects no metrics: start it with `millrace serve`")
	}
	s.Telemetry.Metrics.ServeHTTP(c.writer, c.request)
	return nil
}

// logSender leaves out what the answer said, since a refusal may quote the document.
func (t Telemetry) logSender(c *call, began time.Time) {
	r := c.request
	fields := []slog.Attr{
		slog.String("route", r.Pattern), slog.String("sender", c.token.name), slog.String("address", r.RemoteAddr),
		slog.Int64("request_bytes", r.ContentLength), slog.Int("status", c.status), slog.Int64("took_us", time.Since(began).Microseconds()),
	}
	for _, name := range [...]string{"flow", "number"} {
		if value := r.PathValue(name); value != "" {
			fields = append(fields, slog.String(name, domain.MakeStorable(value[:min(len(value), longestLogged)])))
		}
	}
	if len(c.receipts) > 0 {
		counts := map[wire.Status]int{}
		for _, receipt := range c.receipts {
			counts[receipt.Status]++
		}
		fields = append(fields, slog.Int64("number", int64(c.receipts[0].Number)),
			slog.Int("accepted", counts[wire.Accepted]), slog.Int("duplicates", counts[wire.Duplicate]), slog.Int("conflicts", counts[wire.Conflict]))
	}
	if traceparent, _ := intake.TraceOf(r.Header); traceparent != "" {
		fields = append(fields, slog.String("trace_id", strings.Split(traceparent, "-")[1]))
	}
	t.Senders.LogAttrs(r.Context(), slog.LevelInfo, "request", fields...)
}

// longestLogged bounds what a caller without a token can put in a line.
const longestLogged = 100
