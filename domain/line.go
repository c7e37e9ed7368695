package domain

// line is a queue of messages that can also drop one from the middle at once.
// The links are in the messages, each of which stands in one line at most.
type line struct{ first, last *Message }

func (l *line) push(m *Message) {
	m.previous, m.next = l.last, nil
	if l.last == nil {
		l.first = m
	} else {
		l.last.next = m
	}
	l.last = m
}

func (l *line) remove(m *Message) {
	if m.previous == nil {
		l.first = m.next
	} else {
		m.previous.next = m.next
	}
	if m.next == nil {
		l.last = m.previous
	} else {
		m.next.previous = m.previous
	}
	m.previous, m.next = nil, nil
}
