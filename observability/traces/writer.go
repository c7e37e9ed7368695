package traces

import (
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"millrace/domain"
)

const (
	// spanFlags say that a span is sampled, and that whether its parent is remote is known.
	spanFlags = 1 | uint32(tracepb.SpanFlags_SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK)
	// usualAttributes is as many as most spans have at most.
	usualAttributes = 9
)

// writer gathers a page's spans as OTLP's own messages, which takes a fraction of the time that the SDK's tracer would.
type writer struct {
	labels labels
	spans  []*tracepb.Span
}

func (w *writer) take() (spans []*tracepb.Span) {
	spans, w.spans = w.spans, make([]*tracepb.Span, 0, len(w.spans))
	return spans
}

// span writes an internal span under a story's root.
func (w *writer) span(s *story, id [8]byte, name string, from, until domain.Time) *tracepb.Span {
	whole := &struct { // one allocation
		tracepb.Span
		id         [8]byte
		attributes [usualAttributes]*commonpb.KeyValue
	}{id: id}
	span := &whole.Span
	span.TraceId, span.SpanId, span.ParentSpanId, span.Flags = s.trace[:], whole.id[:], s.root[:], spanFlags
	span.Name, span.Kind, span.Attributes = name, tracepb.Span_SPAN_KIND_INTERNAL, whole.attributes[:0]
	span.StartTimeUnixNano, span.EndTimeUnixNano = uint64(from)*1000, uint64(max(from+1, until))*1000 // Jaeger warns of a span without length
	if s.message.Envelope != nil {
		span.TraceState = s.message.Tracestate
	}
	w.spans = append(w.spans, span)
	return span
}

// text mends its value, since one string that is not UTF-8 would keep a whole request from being encoded.
func text(key attribute.Key, value string) *commonpb.KeyValue {
	whole := &struct {
		field commonpb.KeyValue
		value commonpb.AnyValue
		text  commonpb.AnyValue_StringValue
	}{text: commonpb.AnyValue_StringValue{StringValue: domain.MakeStorable(value)}}
	whole.field.Key, whole.field.Value, whole.value.Value = string(key), &whole.value, &whole.text
	return &whole.field
}

func integer(key attribute.Key, value int) *commonpb.KeyValue {
	whole := &struct {
		field  commonpb.KeyValue
		value  commonpb.AnyValue
		number commonpb.AnyValue_IntValue
	}{number: commonpb.AnyValue_IntValue{IntValue: int64(value)}}
	whole.field.Key, whole.field.Value, whole.value.Value = string(key), &whole.value, &whole.number
	return &whole.field
}

// addText adds nothing for an empty value.
func addText(span *tracepb.Span, key attribute.Key, value string) {
	if value != "" {
		span.Attributes = append(span.Attributes, text(key, value))
	}
}

func failed(span *tracepb.Span, errorType, cause string) {
	addText(span, semconv.ErrorTypeKey, errorType)
	span.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: domain.MakeStorable(cause)}
}

func numeral[N ~int | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }
