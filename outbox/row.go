package outbox

import (
	"encoding/binary"
	"fmt"

	"millrace/domain"
)

// Row is an event exactly as millrace.events holds it: each column in
// PostgreSQL's binary format, and nil for NULL.
type Row struct {
	Position, Time, Message, Version, Type, Flow, Group, ID, Actor, Data, Body []byte
}

// RowColumns selects a [Row], all but its body.
const RowColumns = `position, time, message, version, type, flow, "group", id, actor, data`

// RowOf takes the values of [RowColumns] and a body.
func RowOf(v [][]byte) Row {
	return Row{v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10]}
}

// Integer reads a column of any integer type. NULL is zero.
func Integer(column []byte) (n int64) {
	for _, b := range column {
		n = n<<8 | int64(b)
	}
	return n
}

// At is the row's position.
func (r *Row) At() domain.Position { return domain.Position(Integer(r.Position)) }

// Event decodes the row, without its body.
func (r *Row) Event() (e domain.Event, err error) {
	e = domain.Event{
		Position: r.At(), Time: postgresEpoch + domain.Time(Integer(r.Time)), Message: domain.Number(Integer(r.Message)),
		Flow: string(r.Flow), Group: string(r.Group), ID: string(r.ID), Actor: string(r.Actor),
	}
	if e.Data, err = domain.DecodeData(domain.EventType(r.Type), int(Integer(r.Version)), r.Data); err != nil {
		err = fmt.Errorf("event %d: %w", e.Position, err)
	}
	return e, err
}

// recordOfEvent is an event without its body, in the form that [decodePage] reads.
const recordOfEvent = `record_send(ROW(` + RowColumns + `))`

// postgresEpoch is where binary timestamps count from: the start of 2000.
const postgresEpoch = domain.Time(946_684_800_000_000)

// decodePage reads records. Each is a count of fields, then
// for each field its type, its length (-1 for NULL) and its bytes.
func decodePage(page []byte) ([]domain.Event, error) {
	field := func() []byte {
		length := max(int32(binary.BigEndian.Uint32(page[4:])), 0)
		value := page[8 : 8+length]
		page = page[8+length:]
		return value
	}
	var events []domain.Event
	for len(page) > 0 {
		page = page[4:]
		row := Row{
			Position: field(), Time: field(), Message: field(), Version: field(), Type: field(),
			Flow: field(), Group: field(), ID: field(), Actor: field(), Data: field(),
		}
		e, err := row.Event()
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}
