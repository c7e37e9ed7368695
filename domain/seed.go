package domain

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// Seed is a message's random secret, from which its keys and span ids derive.
// Positions would not do: they come round again after a backup is restored.
// Every derivation here is part of the stored format, because a call repeated
// after an upgrade must carry the key it had before.
type Seed [16]byte

func (s Seed) derive(purpose byte, a, b int, name string) [sha256.Size]byte {
	var buffer [96]byte
	input := append(append(buffer[:0], s[:]...), purpose)
	input = binary.BigEndian.AppendUint32(input, uint32(a))
	input = binary.BigEndian.AppendUint32(input, uint32(b))
	return sha256.Sum256(append(input, name...))
}

// StepKey is the idempotency key of one run of a step.
func (s Seed) StepKey(step string, run int) string {
	sum := s.derive('k', run, 0, step)
	return hex.EncodeToString(sum[:16])
}

// CompensationKey is the idempotency key of the call that undoes one run of a step.
func (s Seed) CompensationKey(step string, run, undoRun int) string {
	sum := s.derive('u', run, undoRun, step)
	return hex.EncodeToString(sum[:16])
}

// TraceID names the trace of a message whose sender began none.
func (s Seed) TraceID() [16]byte {
	sum := s.derive('t', 0, 0, "")
	return [16]byte(sum[:16])
}

// CallSpanID names the span of a message's call, counted from zero.
func (s Seed) CallSpanID(call int) [8]byte {
	sum := s.derive('s', call, 0, "")
	return [8]byte(sum[:8])
}

// jitter is a repeatable fraction in [0, 1) for the pause after a call.
func (s Seed) jitter(call int) float64 {
	sum := s.derive('j', call, 0, "")
	return float64(binary.BigEndian.Uint16(sum[:])) / (1 << 16)
}

// MarshalText writes hexadecimal.
func (s Seed) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText reads hexadecimal.
func (s *Seed) UnmarshalText(text []byte) error {
	if hex.DecodedLen(len(text)) != len(s) {
		return fmt.Errorf("seed %q is not %d bytes", text, len(s))
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// Identity stands for a message's flow, group and id in the table that finds duplicates.
type Identity [16]byte

// IdentityOf hashes the three parts, each after its length so that none can run into the next.
func IdentityOf(flow, group, id string) Identity {
	var buffer [128]byte
	input := buffer[:0]
	for _, part := range [...]string{flow, group, id} {
		input = append(binary.BigEndian.AppendUint32(input, uint32(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return Identity(sum[:16])
}
