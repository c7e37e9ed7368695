package engine

import (
	"context"
	"encoding/hex"
	"log/slog"
	"time"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/engine/core"
	"millrace/internal/config"
)

// Telemetry says what the engine tells of its calls.
type Telemetry struct {
	Sampler domain.Sampler
	Calls   *slog.Logger // nil logs none
}

// logCall names the path as it is configured, since the one that was sent may quote the document.
func (t Telemetry) logCall(ctx context.Context, job *core.Job, call *config.Call, request *backends.Request, got backends.Result, took time.Duration) {
	lead := job.Lead()
	span := lead.SpanID()
	fields := []slog.Attr{
		slog.String("backend", lead.Backend()), slog.String("flow", lead.Message.Key().Flow), slog.String("step", lead.Step().Name),
		slog.Int64("number", int64(lead.Message.Number)), slog.Int("messages", len(job.Items)), slog.Bool("compensation", lead.Undo),
		slog.String("method", call.Method), slog.String("path", call.Path.String()), slog.String("key", request.Key),
		slog.Int("request_bytes", len(request.Body)), slog.Int64("took_us", took.Microseconds()),
		slog.String("trace_id", lead.Message.TraceID()), slog.String("span_id", hex.EncodeToString(span[:])),
	}
	if got.Failure == nil {
		fields = append(fields, slog.Int("status", got.Status), slog.Int("reply_bytes", len(got.Body)))
	} else {
		fields = append(fields, slog.String("failure", string(got.Failure.Kind)), slog.String("cause", got.Failure.Cause))
	}
	t.Calls.LogAttrs(ctx, slog.LevelInfo, "call", fields...)
}

// logEvent tells of a message's event at the level debug. A message that it has ended is gone, and gives no trace id.
func logEvent(e *domain.Event, m *domain.Message) {
	fields := []any{"number", e.Message, "flow", e.Flow}
	if m != nil {
		fields = append(fields, "trace_id", m.TraceID())
	}
	slog.Debug(string(e.Data.Type()), fields...)
}
