package domain

import (
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strings"
)

// TraceID names the trace of a message whose sender began none. Its second half is
// random, as samplers expect. Its first is that XOR the number, so it needs no index.
func (s Seed) TraceID(number Number) (id [16]byte) {
	sum := s.derive('t', "")
	id = [16]byte(sum[:16])
	binary.BigEndian.PutUint64(id[:8], binary.BigEndian.Uint64(id[8:])^uint64(number))
	return id
}

// NumberInTrace is the only message that can have begun a trace, which need not have.
func NumberInTrace(id string) Number {
	raw, err := hex.DecodeString(id)
	if err != nil || len(raw) != 16 {
		return 0
	}
	return Number(binary.BigEndian.Uint64(raw[:8]) ^ binary.BigEndian.Uint64(raw[8:]))
}

var traceText = regexp.MustCompile(`^(?:[0-9a-f]{2}-)?([0-9a-f]{32})(?:-[0-9a-f]{16}-[0-9a-f]{2})?$`)

// ParseTraceID reads a trace id as people paste it: in either case, alone or in its traceparent.
func ParseTraceID(text string) (id string, valid bool) {
	match := traceText.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return "", false
	}
	return match[1], true
}

// TraceOf names the trace of the message with this arrival and number: its sender's, or else its own.
func (a *Arrival) TraceOf(number Number) [16]byte {
	if sender, named := a.Sender(); named {
		return sender.Trace
	}
	return a.Seed.TraceID(number)
}

// Trace names the message's trace.
func (m *Message) Trace() [16]byte { return m.TraceOf(m.Number) }

// TraceID is [Message.Trace] in hexadecimal.
func (m *Message) TraceID() string {
	id := m.Trace()
	return hex.EncodeToString(id[:])
}
