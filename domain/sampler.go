package domain

import "encoding/binary"

// Sampler chooses the messages whose traces are kept. It looks only at how a
// message arrived, so a call's header and a later export agree. The zero value
// follows the sender, and keeps every trace that the hub itself begins.
type Sampler struct {
	overrulesSender bool
	dropped         uint64 // of traceValues
}

const traceValues = 1 << 63

// NewSampler keeps a share of traces, from 0 to 1: the same ones as OpenTelemetry's
// traceidratio. If it follows the sender, that goes only for messages without a traceparent.
func NewSampler(share float64, followsSender bool) Sampler {
	return Sampler{overrulesSender: !followsSender, dropped: traceValues - uint64(share*traceValues)}
}

// Keeps reports whether a message's spans are exported.
func (s Sampler) Keeps(a *Arrival) bool {
	if sender, continued := a.Sender(); continued && !s.overrulesSender {
		return sender.Flags&sampledFlag != 0
	}
	if s.dropped == 0 {
		return true
	}
	trace := a.TraceOf(0) // the number is not in the half that counts
	return binary.BigEndian.Uint64(trace[8:])>>1 < traceValues-s.dropped
}
