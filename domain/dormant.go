package domain

// A message without a group is active from its arrival, and so has a group and a progress of its own, which
// take twice as much memory as the message. Until something happens to it both follow from the message, so
// a dormant one does without them, and gets them back when the state is next asked for it.

// Dormant reports whether only the message's own fields and its [Message.Key] may be read.
func (m *Message) Dormant() bool { return m.dormant }

// Fresh reports whether a message has no group, and nothing has happened to it since it arrived.
func (m *Message) Fresh() bool {
	return m.dormant || (m.group.Key.Solo != 0 && m.Active && m.untouched() && m.Progress.Try == m.firstTry())
}

func (m *Message) firstTry() Try { return Try{Ready: Position(m.Number), ReadyAt: m.AcceptedAt} }

// Doze makes a fresh message dormant, and leaves any other alone. Nobody may hold on to its group.
func (s *State) Doze(m *Message) {
	if !m.dormant && m.Fresh() {
		delete(s.groups, m.group.Key)
		s.lodge(m, m.group.Key.Flow)
	}
}

// lodge gives a message the empty group that stands for its flow.
func (s *State) lodge(m *Message, flow string) {
	if s.dormitories[flow] == nil {
		s.dormitories[flow] = &Group{Key: GroupKey{Flow: flow}}
	}
	m.dormant, m.group, m.Progress = true, s.dormitories[flow], nil
}

func (s *State) wake(m *Message) *Message {
	if m == nil || !m.dormant {
		return m
	}
	g := &Group{Key: m.Key(), active: m, open: 1, pending: 1}
	m.dormant, m.group, m.Progress = false, g, &Progress{Try: m.firstTry()}
	g.stand(m)
	s.groups[g.Key] = g
	return m
}
