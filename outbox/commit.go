package outbox

import (
	"encoding/binary"

	"millrace/domain"
)

// Commit is what this node has just appended, still in the buffers that it was sent from.
type Commit struct {
	first    domain.Position
	time     domain.Time
	columns  *columns
	verdicts []Row // of the messages that became duplicates or conflicts, in order
}

// Witness has each later commit sent to a channel, unless that is full. Nil ends it.
func (l *Log) Witness(commits chan<- Commit) { l.witness.Store(&commits) }

// show hands a commit's buffers to the witness, and reports whether it took them.
func (l *Log) show(commit Commit) bool {
	witness := l.witness.Load()
	if witness == nil {
		return false
	}
	select {
	case *witness <- commit:
		return true
	default:
		return false
	}
}

// First is the position of the commit's first event.
func (c Commit) First() domain.Position { return c.first }

// Rows yields what millrace.append made of the commit, each row valid until the next. It can be ranged over once.
func (c Commit) Rows(yield func(*Row) bool) {
	defer spareColumns.Put(c.columns)
	big, sent := binary.BigEndian, c.columns
	types, messages, flows, groups := sent.types.elements(), sent.messages.elements(), sent.flows.elements(), sent.groups.elements()
	ids, actors, datas, bodies := sent.ids.elements(), sent.actors.elements(), sent.datas.elements(), sent.bodies.elements()
	row := Row{Position: make([]byte, 8), Time: big.AppendUint64(nil, uint64(c.time-postgresEpoch)), Version: big.AppendUint16(nil, domain.EventVersion)}
	for position := c.first; len(types) > 0; position++ {
		big.PutUint64(row.Position, uint64(position))
		row.Type, row.Message, row.Flow, row.Group = types.next(), messages.next(), flows.next(), groups.next()
		row.ID, row.Actor, row.Data, row.Body = ids.next(), actors.next(), datas.next(), bodies.next()
		switch Integer(row.Message) {
		case ownPosition:
			row.Message = row.Position
		case 0:
			row.Message = nil
		}
		if len(c.verdicts) > 0 && c.verdicts[0].At() == position {
			row.Type, row.Message, row.Data = c.verdicts[0].Type, c.verdicts[0].Message, c.verdicts[0].Data
			if Integer(row.Message) != int64(position) {
				row.Body = nil
			}
			c.verdicts = c.verdicts[1:]
		}
		if !yield(&row) {
			return
		}
	}
}

// elements is what is left to read of an array.
type elements []byte

func (a *array) elements() elements { return a.wire[arrayHeaderBytes:] }

// next is nil for an empty element too, since the append stores that as NULL.
func (e *elements) next() (element []byte) {
	end := 4 + max(int(int32(binary.BigEndian.Uint32(*e))), 0)
	if end > 4 {
		element = (*e)[4:end]
	}
	*e = (*e)[end:]
	return element
}
