package outbox

import (
	"bytes"
	"encoding/binary"
	"sync"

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

// reset empties the array, and keeps its buffer unless a huge append has blown that up.
func (a *array) reset(element uint32) {
	if cap(a.wire) > 2*batchBytes {
		a.wire = nil
	}
	a.count, a.wire = 0, append(a.wire[:0], make([]byte, arrayHeaderBytes)...)
	binary.BigEndian.PutUint32(a.wire[0:], 1) // dimensions
	binary.BigEndian.PutUint32(a.wire[8:], element)
	binary.BigEndian.PutUint32(a.wire[16:], 1) // lower bound
}

// columns are the array parameters of millrace.append.
type columns struct {
	types, messages, flows, groups, ids, actors, datas, bodies array
	runs, places, keys, digests, freed, quiet                  array
}

var spareColumns = sync.Pool{New: func() any { return new(columns) }}

func (c *columns) reset() {
	for _, text := range []*array{&c.types, &c.flows, &c.groups, &c.ids, &c.actors, &c.datas, &c.quiet} {
		text.reset(pgtype.TextOID)
	}
	for _, uuid := range []*array{&c.keys, &c.digests, &c.freed} {
		uuid.reset(pgtype.UUIDOID)
	}
	c.messages.reset(pgtype.Int8OID)
	c.bodies.reset(pgtype.ByteaOID)
	c.runs.reset(pgtype.Int2OID)
	c.places.reset(pgtype.Int4OID)
}

func (a *array) addLength(length int) {
	a.count++
	a.wire = binary.BigEndian.AppendUint32(a.wire, uint32(length))
}

func (a *array) addNull() { a.addLength(-1) }

func (a *array) addText(text string) {
	a.addLength(len(text))
	a.wire = append(a.wire, text...)
}

// addBytes adds NULL for no bytes.
func (a *array) addBytes(value []byte) {
	if len(value) == 0 {
		a.addNull()
		return
	}
	a.addLength(len(value))
	a.wire = append(a.wire, value...)
}

func (a *array) addSmallint(n int16) {
	a.addLength(2)
	a.wire = binary.BigEndian.AppendUint16(a.wire, uint16(n))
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
