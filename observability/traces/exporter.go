package traces

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"

	"millrace/domain"
	"millrace/outbox"
)

const (
	cursorName = "traces"

	firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
)

// Exporter sends the spans of the log to a collector.
type Exporter struct {
	sampler   domain.Sampler
	collector collector

	position     atomic.Int64
	failingSince atomic.Pointer[time.Time]
}

// NewExporter connects on first use.
func NewExporter(ctx context.Context, settings Settings) (*Exporter, error) {
	described, err := resourceOf(ctx, "millrace")
	if err != nil {
		return nil, err
	}
	x := &Exporter{sampler: settings.Sampler}
	x.collector.client, x.collector.resource, x.collector.complain.Interval = settings.client(), new(resourcepb.Resource), time.Minute
	for _, field := range described.Attributes() {
		x.collector.resource.Attributes = append(x.collector.resource.Attributes, text(field.Key, field.Value.String()))
	}
	if err := x.collector.client.Start(ctx); err != nil {
		return nil, fmt.Errorf("set up the export of traces from the OTEL_EXPORTER_OTLP_* variables: %w", err)
	}
	return x, nil
}

// Close hangs up. What has not been exported is still in the log.
func (x *Exporter) Close(ctx context.Context) { _ = x.collector.client.Stop(ctx) }

// Progress says how the export is doing.
type Progress struct {
	Position          domain.Position // of the last event whose spans are out; zero until the export has begun
	Stalled           time.Duration
	Exported, Refused int64
}

// Progress is safe to call beside [Exporter.Run].
func (x *Exporter) Progress() Progress {
	progress := Progress{Position: domain.Position(x.position.Load()), Exported: x.collector.exported.Load(), Refused: x.collector.refused.Load()}
	if since := x.failingSince.Load(); since != nil {
		progress.Stalled = time.Since(*since)
	}
	return progress
}

// Run exports until ctx ends or the database fails. The first time ever, it begins after start.
func (x *Exporter) Run(ctx context.Context, log *outbox.Log, versions Versions, start domain.Position) error {
	cursor, err := log.Cursor(ctx, cursorName, start)
	if err != nil {
		return err
	}
	x.position.Store(int64(cursor.Position))
	x.collector.waiting = nil // they are derived again
	deriver := newDeriver(log, versions, x.sampler, cursor.Origin)
	return log.Follow(ctx, cursorName, start, func(ctx context.Context, events []domain.Event) error {
		spans, err := deriver.derive(ctx, events)
		if err != nil {
			return err
		}
		x.collector.add(spans)
		for pause := firstPause; !x.flush(ctx); pause = min(2*pause, longestPause) {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		x.position.Store(int64(events[len(events)-1].Position))
		return nil
	})
}

// Shelve is for a hub whose tracing is off: spans that were never exported then hold up no archiving.
func Shelve(ctx context.Context, log *outbox.Log) error { return log.Shelve(ctx, cursorName) }

// flush reports whether nothing is left waiting, and tells when the collector goes and comes back.
func (x *Exporter) flush(ctx context.Context) bool {
	if len(x.collector.waiting) == 0 {
		return true
	}
	began, failing := time.Now(), x.failingSince.Load() != nil
	err := x.collector.flush(ctx)
	switch {
	case err == nil && failing:
		x.failingSince.Store(nil)
		slog.Info("the trace collector is back")
	case err != nil && !failing && ctx.Err() == nil:
		x.failingSince.Store(&began)
		slog.Warn("cannot export traces; they wait in the log until the collector takes them", "error", brief(err))
	}
	return err == nil
}
