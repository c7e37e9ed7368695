package outbox

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"
)

// array builds a one-dimensional PostgreSQL array in the binary wire format.
// pgx would do it too, but boxes every element on the way, which costs more
// than all the rest of an append's encoding.
type array struct {
	wire  []byte
	count uint32
}

const arrayHeaderBytes = 20

func newArray(element uint32, capacityBytes int) *array {
	wire := make([]byte, arrayHeaderBytes, arrayHeaderBytes+capacityBytes)
	binary.BigEndian.PutUint32(wire[0:], 1) // dimensions
	binary.BigEndian.PutUint32(wire[8:], element)
	binary.BigEndian.PutUint32(wire[16:], 1) // lower bound
	return &array{wire: wire}
}

func textArray(n int) *array    { return newArray(pgtype.TextOID, 24*n) }
func bigintArray(n int) *array  { return newArray(pgtype.Int8OID, 12*n) }
func integerArray(n int) *array { return newArray(pgtype.Int4OID, 8*n) }
func uuidArray(n int) *array    { return newArray(pgtype.UUIDOID, 20*n) }

func byteaArray(n, bytes int) *array { return newArray(pgtype.ByteaOID, 4*n+bytes) }

func (a *array) addLength(length int) {
	a.count++
	a.wire = binary.BigEndian.AppendUint32(a.wire, uint32(length))
}

func (a *array) addText(text string) {
	a.addLength(len(text))
	a.wire = append(a.wire, text...)
}

// addBytes adds NULL for no bytes.
func (a *array) addBytes(value []byte) {
	if len(value) == 0 {
		a.addLength(-1)
		return
	}
	a.addLength(len(value))
	a.wire = append(a.wire, value...)
}

func (a *array) addInteger(n int32) {
	a.addLength(4)
	a.wire = binary.BigEndian.AppendUint32(a.wire, uint32(n))
}

func (a *array) addBigint(n int64) {
	a.addLength(8)
	a.wire = binary.BigEndian.AppendUint64(a.wire, uint64(n))
}

// Write adds one element for each value that a json.Encoder writes.
func (a *array) Write(line []byte) (int, error) {
	a.addBytes(bytes.TrimSuffix(line, []byte("\n")))
	return len(line), nil
}

func (a *array) encoded() []byte {
	binary.BigEndian.PutUint32(a.wire[12:], a.count)
	return a.wire
}
