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

func (s Seed) derive(purpose byte, name string, counts ...int) [sha256.Size]byte {
	var buffer [128]byte
	input := append(append(buffer[:0], s[:]...), purpose)
	for _, count := range counts {
		input = binary.BigEndian.AppendUint32(input, uint32(count))
	}
	return sha256.Sum256(append(input, name...))
}

// StepKey is the idempotency key of one run of a step, or of a chunk of it.
func (s Seed) StepKey(step string, chunk, run int) string {
	sum := s.derive('k', step, chunk, run)
	return hex.EncodeToString(sum[:16])
}

// CompensationKey is the idempotency key of the call that undoes one run of a step.
func (s Seed) CompensationKey(step string, chunk, run, undoRun int) string {
	sum := s.derive('u', step, chunk, run, undoRun)
	return hex.EncodeToString(sum[:16])
}

// SpanID names one of the message's spans, by what it is and the counts that tell it from others of its kind.
func (s Seed) SpanID(kind string, counts ...int) [8]byte {
	sum := s.derive('s', kind, counts...)
	return [8]byte(sum[:8])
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

// IdentityOf hashes the three parts, each after its length so that none can run into the next. It begins
// with four bytes of the id alone and four of the group, so that the same index finds messages by their id.
func IdentityOf(flow, group, id string) Identity {
	var buffer [128]byte
	input := buffer[:0]
	for _, part := range [...]string{flow, group, id} {
		input = append(binary.BigEndian.AppendUint32(input, uint32(len(part))), part...)
	}
	identity, _ := IdentitiesOf(id, group)
	sum := sha256.Sum256(input)
	copy(identity[2*nameBytes:], sum[:])
	return identity
}

const nameBytes = 4

// IdentitiesOf bounds the identities of the messages with an id, in one group or, without one, in any. A few others may lie in between.
func IdentitiesOf(id, group string) (first, last Identity) {
	ofID, fixed := sha256.Sum256([]byte(id)), nameBytes
	copy(first[:nameBytes], ofID[:])
	if group != "" {
		ofGroup := sha256.Sum256([]byte(group))
		fixed += copy(first[nameBytes:2*nameBytes], ofGroup[:])
	}
	last = first
	for i := fixed; i < len(last); i++ {
		last[i] = 0xff
	}
	return first, last
}
