package traces

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// spansPerRequest keeps a request near 1 MiB; collectors commonly take 4.
const spansPerRequest = 4000

// collector hands spans over, and keeps those that have not been taken.
type collector struct {
	client   otlptrace.Client
	resource *resourcepb.Resource
	waiting  [][]*tracepb.Span // a request each

	exported, refused atomic.Int64
	complain          rate.Sometimes
}

func (c *collector) add(spans []*tracepb.Span) {
	c.waiting = slices.AppendSeq(c.waiting, slices.Chunk(spans, spansPerRequest))
}

// flush sends what waits. A request that is refused for its content is halved
// until the spans at fault stand alone, and only those are given up.
func (c *collector) flush(ctx context.Context) error {
	for len(c.waiting) > 0 {
		spans := c.waiting[0]
		err := c.upload(ctx, spans)
		verdict := verdictOn(err)
		if verdict == invalid && c.upload(ctx, nil) != nil {
			verdict = away // it refuses even no spans, as a TLS port does plain HTTP
		}
		switch {
		case verdict == taken:
			c.exported.Add(int64(len(spans)))
		case verdict == partlyTaken:
			rejected := min(rejectedBy(err), int64(len(spans)))
			c.exported.Add(int64(len(spans)) - rejected)
			c.giveUp(rejected, err)
		case verdict != away && len(spans) > 1:
			c.waiting = slices.Replace(c.waiting, 0, 1, spans[:len(spans)/2], spans[len(spans)/2:])
			continue
		case verdict == invalid:
			c.giveUp(1, err)
		default:
			return err
		}
		c.waiting = slices.Delete(c.waiting, 0, 1)
	}
	return nil
}

func (c *collector) giveUp(spans int64, err error) {
	c.refused.Add(spans)
	c.complain.Do(func() {
		slog.Warn("the trace collector objects to spans, which are not sent again", "error", brief(err))
	})
}

func (c *collector) upload(ctx context.Context, spans []*tracepb.Span) error {
	return c.client.UploadTraces(ctx, []*tracepb.ResourceSpans{{
		Resource:   c.resource,
		ScopeSpans: []*tracepb.ScopeSpans{{Scope: &commonpb.InstrumentationScope{Name: "millrace"}, SchemaUrl: semconv.SchemaURL, Spans: spans}},
	}})
}

// verdict is what became of a request.
type verdict uint8

const (
	taken       verdict = iota
	partlyTaken         // OTLP forbids sending it again
	invalid
	tooMuch // too large, or too soon: gRPC has one code for both
	away    // or set up wrongly, which is no fault of the spans
)

// The clients give these only as text.
var (
	partialSuccess = regexp.MustCompile(`(?s)^OTLP partial success: .*\((\d+) spans rejected\)$`)
	invalidRequest = regexp.MustCompile(`^failed to send to \S+ (400|413|422) `)
)

func verdictOn(err error) verdict {
	switch {
	case err == nil:
		return taken
	case partialSuccess.MatchString(err.Error()):
		return partlyTaken
	case status.Code(err) == codes.InvalidArgument || invalidRequest.MatchString(err.Error()):
		return invalid
	case status.Code(err) == codes.ResourceExhausted:
		return tooMuch
	default:
		return away
	}
}

func rejectedBy(partial error) int64 {
	count, _ := strconv.ParseInt(partialSuccess.FindStringSubmatch(partial.Error())[1], 10, 64) // past the range, it gives the largest
	return count
}

// brief cuts an error short, since it may quote a whole error page.
func brief(err error) string {
	const longest = 300
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}
