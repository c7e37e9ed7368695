package intake

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// TraceOf returns the sender's trace context in its canonical form, or nothing if it is not valid.
func TraceOf(header http.Header) (traceparent, tracestate string) {
	if header["Traceparent"] == nil {
		return "", ""
	}
	span := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(header)))
	if !span.IsValid() {
		return "", ""
	}
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + span.TraceFlags().String(), span.TraceState().String()
}
