package main

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"

	"millrace/domain"
	"millrace/handlers/api"
	"millrace/handlers/engine"
	"millrace/handlers/node"
	"millrace/internal/config"
	"millrace/internal/wire"
	"millrace/observability/logs"
	"millrace/observability/metrics"
	"millrace/observability/traces"
)

// lastSpansTimeout is how long a collector may hold up a stop.
const lastSpansTimeout = 3 * time.Second

// logFlags say what the hub logs, and where.
type logFlags struct{ logs.Options }

func (l *logFlags) register(flags *pflag.FlagSet) {
	flags.TextVar(&l.Format, "log-format", logs.Text, "`format` of the logs: text or json")
	flags.TextVar(&l.Level, "log-level", slog.LevelInfo, "least `level` logged: debug (a line for each event, call and request), info, warn or error")
	flags.StringVar(&l.CallFile, "call-log", "", "`file` that gets a line for each call to a backend")
	flags.StringVar(&l.SenderFile, "sender-log", "", "`file` that gets a line for each request of a sender")
	flags.IntVar(&l.FileMiB, "log-file-size", 100, "`MiB` at which those files are rotated")
	flags.IntVar(&l.OldFiles, "log-files", 5, "`count` of rotated files kept of each")
}

// observer is a hub's logs, traces and metrics.
type observer struct {
	logs     *logs.Logs
	sampler  domain.Sampler
	exporter *traces.Exporter // nil when tracing is off
}

// observe makes its main log the process's own.
func observe(ctx context.Context, stderr io.Writer, flags *logFlags) (*observer, error) {
	settings, err := traceSettings()
	if err != nil {
		return nil, err
	}
	o := &observer{sampler: settings.Sampler}
	if o.logs, err = logs.Open(stderr, flags.Options); err != nil {
		return nil, err
	}
	slog.SetDefault(o.logs.Main)
	if settings.Enabled {
		if o.exporter, err = traces.NewExporter(ctx, settings); err != nil {
			o.logs.Close()
			return nil, err
		}
	}
	return o, nil
}

func traceSettings() (traces.Settings, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "error", err) }))
	return traces.ReadSettings(os.Getenv)
}

// open opens a node that is observed.
func (o *observer) open(ctx context.Context, options node.Options) (hub *node.Node, err error) {
	running := func() *engine.Engine { return hub.Engine() } // not asked before the node runs
	options.EngineTelemetry = engine.Telemetry{Sampler: o.sampler, Calls: o.logs.Calls}
	sources := func(ctx context.Context) ([]wire.Source, error) { return hub.Sources(ctx) }
	options.APITelemetry = api.Telemetry{Senders: o.logs.Senders, Metrics: metrics.Handler(metrics.Sources{Engine: running, Polled: sources, Traces: o.exporter})}
	options.Duties = append(options.Duties, node.Duty{Name: "trace export", Run: o.exportTraces})
	return node.Open(ctx, options)
}

func (o *observer) exportTraces(ctx context.Context, post node.Post) error {
	if o.exporter == nil {
		return traces.Shelve(ctx, post.Log)
	}
	versions := func(key domain.PlanKey) (*config.Flow, error) {
		_, flow, err := post.Engine.Version(key)
		return flow, err
	}
	return o.exporter.Run(ctx, post.Log, versions, post.Engine.Began())
}

func (o *observer) close(ctx context.Context) {
	if o.exporter != nil {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSpansTimeout)
		defer cancel()
		o.exporter.Close(stopping)
	}
	o.logs.Close()
}

// tracedService joins a service to its callers' traces, if the OTEL_* variables ask for traces. Call stop when it has ended.
func tracedService(ctx context.Context, name string, service http.Handler) (traced http.Handler, stop func(), err error) {
	settings, err := traceSettings()
	if err != nil || !settings.Enabled {
		return service, func() {}, err
	}
	traced, flush, err := traces.Server(ctx, settings, name, service)
	return traced, func() {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSpansTimeout)
		defer cancel()
		if err := flush(stopping); err != nil {
			slog.Warn("the last spans were not exported", "error", err)
		}
	}, err
}
