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

// IdentityOf hashes the three parts, each after its length so that none can run into the next, into its last
// eight bytes. The first eight are as [IdentitiesOf] says, so that the same index finds messages by their id.
func IdentityOf(flow, group, id string) Identity {
	var buffer [128]byte
	input := buffer[:0]
	for _, part := range [...]string{flow, group, id} {
		input = append(binary.BigEndian.AppendUint32(input, uint32(len(part))), part...)
	}
	identity, _ := IdentitiesOf(id, group)
	sum := sha256.Sum256(input)
	copy(identity[8:], sum[:])
	return identity
}

// IdentitiesOf bounds the identities of the messages with an id, in one group or, without one, in any. A few
// others may lie in between. They begin with hashes of the id less its last three bytes, of the id, and of the
// group. The first keeps serial numbers on the same few pages of the index, however large that has grown.
func IdentitiesOf(id, group string) (first, last Identity) {
	fixed := 0
	hash := func(text string, bytes int) {
		sum := sha256.Sum256([]byte(text))
		fixed += copy(first[fixed:], sum[:bytes])
	}
	hash(id[:max(len(id)-3, 0)], 3)
	hash(id, 2)
	if group != "" {
		hash(group, 3)
	}
	last = first
	for i := fixed; i < len(last); i++ {
		last[i] = 0xff
	}
	return first, last
}
