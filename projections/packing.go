package projections

import (
	"encoding/binary"
	"errors"
)

var errCutShort = errors.New("a packed row is cut short")

func packNumber(to []byte, n int64) []byte { return binary.AppendUvarint(to, uint64(n)) }

func packText[T ~string | ~[]byte](to []byte, text T) []byte {
	return append(packNumber(to, int64(len(text))), text...)
}

// unpacker reads unsigned varints, and texts that follow their lengths. After an error it gives zeros.
type unpacker struct {
	rest []byte
	err  error
}

func (r *unpacker) more() bool { return len(r.rest) > 0 }

func (r *unpacker) number() int64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.err = nil, errCutShort
		return 0
	}
	r.rest = r.rest[size:]
	return int64(value)
}

func (r *unpacker) text() (text []byte) {
	length := uint64(r.number())
	if length > uint64(len(r.rest)) {
		r.rest, r.err = nil, errCutShort
		return nil
	}
	text, r.rest = r.rest[:length], r.rest[length:]
	return text
}
