package domain

import "encoding/hex"

const sampledFlag = 1

// TraceContext is what a W3C traceparent says.
type TraceContext struct {
	Trace [16]byte
	Span  [8]byte
	Flags byte
}

// Sender is the span that sent the message, if it named one.
func (a *Arrival) Sender() (sender TraceContext, named bool) {
	if a.Envelope == nil || a.Traceparent == "" {
		return sender, false
	}
	// Intake has checked the header, and stored it in its canonical form.
	var flags [1]byte
	_, _ = hex.Decode(sender.Trace[:], []byte(a.Traceparent[3:35]))
	_, _ = hex.Decode(sender.Span[:], []byte(a.Traceparent[36:52]))
	_, _ = hex.Decode(flags[:], []byte(a.Traceparent[53:55]))
	sender.Flags = flags[0]
	return sender, true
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

// Traceparent is the header that names the call's span to the backend, and says whether it is exported.
func (c *Call) Traceparent(sampler Sampler) string {
	m, span := c.Message, c.SpanID()
	sender, _ := m.Sender()
	flags := sender.Flags &^ sampledFlag
	if sampler.Keeps(&m.Arrival) {
		flags |= sampledFlag
	}
	return "00-" + m.TraceID() + "-" + hex.EncodeToString(span[:]) + "-" + hex.EncodeToString([]byte{flags})
}
