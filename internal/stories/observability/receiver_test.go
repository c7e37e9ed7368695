package observability

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"millrace/internal/hubtest"
)

const collectorKey = "collector-secret"

type span struct {
	*tracepb.Span
	service string
}

func (s span) id() string     { return hex.EncodeToString(s.SpanId) }
func (s span) parent() string { return hex.EncodeToString(s.ParentSpanId) }

func (s span) attribute(key string) string { return attribute(s.Attributes, key) }

func attribute(fields []*commonpb.KeyValue, key string) string {
	for _, field := range fields {
		if number, ok := field.Value.Value.(*commonpb.AnyValue_IntValue); ok && field.Key == key {
			return fmt.Sprint(number.IntValue)
		} else if field.Key == key {
			return field.Value.GetStringValue()
		}
	}
	return ""
}

// receiver is an OTLP collector. It fails the test if a span comes twice with different content.
type receiver struct {
	collectorpb.UnimplementedTraceServiceServer
	t   *testing.T
	env []string // points a hub at it

	answer   atomic.Uint32 // a gRPC code for every request
	requests atomic.Int64
	// A span with one of these as its millrace.id spoils its whole request, or is rejected alone.
	spoils, rejected string

	mu    sync.Mutex
	spans map[string]span
}

func overEachProtocol(t *testing.T, run func(*testing.T, *receiver)) {
	t.Parallel()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			run(t, newReceiver(t, protocol))
		})
	}
}

func newReceiver(t *testing.T, protocol string) *receiver {
	r := &receiver{t: t, spans: map[string]span{}, spoils: "spoils", rejected: "rejected"}
	var address string
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer(grpc.WaitForHandlers(true))
		collectorpb.RegisterTraceServiceServer(server, r)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		address = "http://" + listener.Addr().String()
	} else {
		server := httptest.NewServer(r)
		t.Cleanup(server.Close)
		address = server.URL
	}
	r.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + address, "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_EXPORTER_OTLP_HEADERS=api-key=" + collectorKey}
	return r
}

var httpStatus = map[codes.Code]int{
	codes.OK: http.StatusOK, codes.InvalidArgument: http.StatusBadRequest, codes.Unavailable: http.StatusServiceUnavailable, codes.Unauthenticated: http.StatusUnauthorized,
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, h *http.Request) {
	body, err := io.ReadAll(h.Body)
	if err != nil {
		return // the hub was killed
	}
	var request collectorpb.ExportTraceServiceRequest
	if err := proto.Unmarshal(body, &request); err != nil || h.URL.Path != "/v1/traces" {
		r.t.Errorf("a request to %s: %v", h.URL.Path, err)
	}
	response, err := r.Export(metadata.NewIncomingContext(h.Context(), metadata.Pairs("api-key", h.Header.Get("api-key"))), &request)
	body, _ = proto.Marshal(response)
	w.Header().Set("Content-Type", "application/x-protobuf")
	w.WriteHeader(httpStatus[status.Code(err)])
	_, _ = w.Write(body)
}

func (r *receiver) Export(ctx context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	defer r.requests.Add(1)
	if code := codes.Code(r.answer.Load()); code != codes.OK {
		return nil, status.Error(code, "not now")
	}
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "api-key"), collectorKey) {
		return nil, status.Error(codes.Unauthenticated, "no key")
	}
	var spans []span
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				spans = append(spans, span{s, attribute(resource.Resource.Attributes, "service.name")})
			}
		}
	}
	if slices.ContainsFunc(spans, func(s span) bool { return s.attribute("millrace.id") == r.spoils }) {
		return nil, status.Error(codes.InvalidArgument, "spoilt")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	partial := new(collectorpb.ExportTracePartialSuccess)
	for _, s := range spans {
		if s.attribute("millrace.id") == r.rejected {
			partial.RejectedSpans++
			continue
		}
		if known, again := r.spans[s.id()]; again && !proto.Equal(known.Span, s.Span) {
			r.t.Errorf("a span came twice with different content:\n%v\n%v", known.Span, s.Span)
		}
		r.spans[s.id()] = s
	}
	return &collectorpb.ExportTraceServiceResponse{PartialSuccess: partial}, nil
}

// trace is some spans, in the order in which they began.
type trace []span

func (r *receiver) all() trace {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.spans), func(a, b span) int { return int(int64(a.StartTimeUnixNano - b.StartTimeUnixNano)) })
}

func (r *receiver) trace(id string) trace {
	return slices.DeleteFunc(r.all(), func(s span) bool { return hex.EncodeToString(s.TraceId) != id })
}

// await returns a trace, or with no id every span, once it has so many spans of a name.
func (r *receiver) await(id, name string, count int) (found trace) {
	r.t.Helper()
	hubtest.Eventually(r.t, fmt.Sprintf("%d spans named %q have come", count, name), func() bool {
		if found = r.all(); id != "" {
			found = r.trace(id)
		}
		return len(found.named(name)) >= count
	})
	return found
}

func (spans trace) named(name string) trace {
	return slices.DeleteFunc(slices.Clone(spans), func(s span) bool { return s.Name != name })
}

func (spans trace) String() string {
	var lines strings.Builder
	for _, s := range spans {
		fmt.Fprintln(&lines, s.Span)
	}
	return lines.String()
}

// checkTree fails the test unless the spans are one tree, whose root has the parent given.
func (spans trace) checkTree(t *testing.T, sender string) {
	t.Helper()
	reached := map[string]bool{}
	for _, s := range spans {
		if s.parent() == sender {
			reached[s.id()] = true
		}
	}
	if len(reached) != 1 {
		t.Errorf("the trace has %d roots:\n%s", len(reached), spans)
	}
	for range spans {
		for _, s := range spans {
			reached[s.id()] = reached[s.id()] || reached[s.parent()]
		}
	}
	for _, s := range spans {
		if !reached[s.id()] {
			t.Errorf("span %q does not hang from the root:\n%s", s.Name, spans)
		}
	}
}

// checkCalls fails the test unless the trace's calls are exactly those that a backend was told of.
func (spans trace) checkCalls(t *testing.T, backend string, calls []hubtest.Call) {
	t.Helper()
	told, exported := map[string]bool{}, map[string]bool{}
	for _, call := range calls {
		told[call.Header.Get("Traceparent")] = true
	}
	for _, s := range spans {
		if s.attribute("peer.service") == backend {
			exported[fmt.Sprintf("00-%x-%x-01", s.TraceId, s.SpanId)] = true
		}
	}
	if !maps.Equal(told, exported) {
		t.Errorf("backend %s was told of %v, and the spans are %v", backend, told, exported)
	}
}
