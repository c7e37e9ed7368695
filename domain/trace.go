package domain

import "encoding/hex"

// The parts of a W3C traceparent, which intake has checked.
const (
	traceIDStart, traceIDEnd = 3, 35
	traceFlagsStart          = 53
)

// TraceID names the message's trace: its sender's, or else its own.
func (a *Arrival) TraceID() string {
	if a.Envelope != nil && a.Traceparent != "" {
		return a.Traceparent[traceIDStart:traceIDEnd]
	}
	id := a.Seed.TraceID()
	return hex.EncodeToString(id[:])
}

// SpanID names the call's span. It follows from the events before the call's
// outcome, so the span can be exported later, by any node.
func (c *Call) SpanID() [8]byte {
	p := c.Message.Progress
	if c.Chunk > 0 && !c.Undo {
		return c.Message.Seed.SpanID("chunk", c.Index, c.Chunk, p.Run, p.chunk(c.Target).Calls)
	}
	return c.Message.Seed.SpanID("call", p.Calls)
}

// Tracestate is what the sender's tracer asked to have passed on, if anything.
func (c *Call) Tracestate() string {
	if c.Message.Envelope == nil {
		return ""
	}
	return c.Message.Tracestate
}

// Traceparent is the header that names the call's span to the backend.
func (c *Call) Traceparent() string {
	m, flags := c.Message, "01"
	if m.Envelope != nil && m.Traceparent != "" {
		flags = m.Traceparent[traceFlagsStart:]
	}
	span := c.SpanID()
	return "00-" + m.TraceID() + "-" + hex.EncodeToString(span[:]) + "-" + flags
}
