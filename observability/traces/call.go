package traces

import (
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"millrace/domain"
)

// called writes a call, and the waits that led up to it.
func (c *chapter) called(setback *domain.Setback) {
	exchange, target, _ := domain.ExchangeOf(c.event)
	step := &c.flow.steps[target.Index]
	labels := &step.forwards
	if target.Undo {
		labels = &step.undo
	}
	if chosen := labels.chosen[c.message.Progress.Step(target.Index).Chosen]; chosen != nil {
		labels = chosen
	}
	call := domain.Call{Message: c.message, Target: target}
	try := call.Try()
	c.delayed(exchange, try.Due, step, labels)

	// Calls are timed by the node's estimate of the database's clock, which can put one just before its cause.
	cause := c.idle
	if target.Chunk > 0 {
		cause = try.ReadyAt
	}
	started := max(exchange.Started, cause+1)
	span := c.out.span(c.story, call.SpanID(), labels.name, started, started.Add(time.Duration(exchange.Micros)*time.Microsecond))
	span.Attributes = append(span.Attributes, step.name)
	if target.Chunk > 0 {
		span.Attributes = append(span.Attributes, integer(chunkKey, target.Chunk))
	}
	if exchange.Status == 0 && exchange.ContentType != "" { // a body without a reply is the error of an expression
		span.Name = "evaluate " + exchange.Step
		failed(span, string(domain.KindExpression), setback.Cause)
		return
	}
	span.Kind, span.Attributes = tracepb.Span_SPAN_KIND_CLIENT, append(span.Attributes, labels.attributes...)
	if exchange.Status != 0 {
		span.Attributes = append(span.Attributes, integer(semconv.HTTPResponseStatusCodeKey, exchange.Status))
	}
	if exchange.Batch > 0 {
		span.Attributes = append(span.Attributes, integer(semconv.MessagingBatchMessageCountKey, exchange.Batch))
	}
	if try.Attempts > 0 {
		span.Attributes = append(span.Attributes, integer(attemptKey, try.Attempts+1))
	}
	if setback != nil {
		span.Attributes = append(span.Attributes, text(classKey, string(setback.Class)))
		failed(span, errorType(exchange.Status), setback.Cause)
	}
}

func errorType(status int) string {
	if status == 0 {
		return "no_reply"
	}
	return numeral(status)
}

// delayed accounts for the time before a call: behind its predecessors, in backoff, in an outage, and for the rest in the pool's queue.
func (c *chapter) delayed(exchange *domain.Exchange, due domain.Time, step *stepLabels, call *callLabels) {
	from := exchange.Started.Add(-time.Duration(exchange.WaitedMicros) * time.Microsecond)
	c.waited("wait for group", c.idle, from)
	outage := domain.Spell{From: exchange.Started, Until: exchange.Started}
	if exchange.Outage != nil {
		outage = *exchange.Outage
	}
	due = max(from, min(due, exchange.Started))
	c.waited("backoff", from, min(due, outage.From), step.name)
	c.waited("wait for pool", due, outage.From, step.name)
	c.waited(call.outageName, outage.From, outage.Until, step.name)
	c.waited("backoff", outage.Until, due, step.name)
	c.waited("wait for pool", max(due, outage.Until), exchange.Started, step.name)
}
