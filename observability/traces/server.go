package traces

import (
	"context"
	"fmt"
	"net/http"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// Server makes a plain HTTP service, which has no log to derive spans from, join its callers' traces. Stop sends the last spans.
func Server(ctx context.Context, settings Settings, service string, handler http.Handler) (traced http.Handler, stop func(context.Context) error, err error) {
	described, err := resourceOf(ctx, service)
	if err != nil {
		return nil, nil, err
	}
	exporter, err := otlptrace.New(ctx, settings.client())
	if err != nil {
		return nil, nil, fmt.Errorf("set up the export of traces from the OTEL_EXPORTER_OTLP_* variables: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithResource(described), sdk.WithBatcher(exporter))
	return otelhttp.NewHandler(handler, service, otelhttp.WithTracerProvider(provider), otelhttp.WithPropagators(propagation.TraceContext{})), provider.Shutdown, nil
}
