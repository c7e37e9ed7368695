package domain

// BlockSize is how many consecutive numbers share a [Block]. It is part of the snapshot's format.
const BlockSize = 256

// Standing is all there is to know, beyond the event that accepted it, of a
// message that has only waited. A backlog is mostly such messages, so a
// snapshot keeps them many to a row, and nothing is copied out of the log.
type Standing struct {
	Number          Number
	Turn            Position
	Place           Place
	Counted, Active bool
	Ready           Position
	ReadyAt         Time
}

// Block is the standings of one flow's untouched messages in one run of numbers.
type Block struct {
	BlockKey
	Standings []Standing // in order of number; empty once none is left
}

// BlockKey names a block by its flow, and its numbers divided by [BlockSize].
type BlockKey struct {
	Flow  string
	Index int64
}

func (m *Message) untouched() bool {
	if m.State != Pending || m.RetriedAt != 0 {
		return false
	}
	p := m.Progress
	return p == nil || (len(p.Steps) == 0 && p.Calls == 0 && !p.Cancel && p.Try == Try{Ready: p.Try.Ready, ReadyAt: p.Try.ReadyAt})
}

func (m *Message) block() BlockKey { return BlockKey{m.group.Key.Flow, int64(m.Number / BlockSize)} }

func (s *State) block(key BlockKey) Block {
	block := Block{BlockKey: key}
	for number := Number(key.Index * BlockSize); number < Number((key.Index+1)*BlockSize); number++ {
		m := s.messages.get(number)
		if m == nil || m.stored != inBlock || m.group.Key.Flow != key.Flow {
			continue
		}
		standing := Standing{Number: number, Turn: m.Turn, Place: m.Place, Counted: m.Counted, Active: m.Active}
		if m.dormant {
			standing.Ready, standing.ReadyAt = Position(number), m.AcceptedAt
		} else if m.Progress != nil {
			standing.Ready, standing.ReadyAt = m.Progress.Try.Ready, m.Progress.Try.ReadyAt
		}
		block.Standings = append(block.Standings, standing)
	}
	return block
}

// Untouched adds a message from its standing and the event that accepted it.
func (r *Restorer) Untouched(accepted *Event, standing Standing) error {
	m, err := NewMessage(accepted)
	if err != nil {
		return err
	}
	m.Turn, m.Place, m.Counted, m.Active = standing.Turn, standing.Place, standing.Counted, standing.Active
	try := Try{Ready: standing.Ready, ReadyAt: standing.ReadyAt}
	if accepted.Group == "" && m.Active && try == m.firstTry() {
		r.state.lodge(m, accepted.Flow)
		r.state.messages.put(m)
	} else {
		if try.Ready != 0 {
			m.progress().Try = try
		}
		r.Message(accepted.Flow, accepted.Group, m)
	}
	m.stored = inBlock
	return nil
}
