package domain

// shelfSize trades the memory of scattered messages against the number of shelves.
const shelfSize = 32

// shelves holds the unfinished messages by number. Numbers come in runs, so
// this is smaller than a map of messages, and the garbage collector can walk a
// backlog in the order in which it lies in memory.
type shelves map[Number]*shelf

type shelf [shelfSize]*Message

func (s shelves) get(number Number) *Message {
	if row := s[number/shelfSize]; row != nil && number >= 0 {
		return row[number%shelfSize]
	}
	return nil
}

func (s shelves) put(m *Message) {
	row := s[m.Number/shelfSize]
	if row == nil {
		row = new(shelf)
		s[m.Number/shelfSize] = row
	}
	row[m.Number%shelfSize] = m
}

func (s shelves) remove(number Number) {
	row := s[number/shelfSize]
	if row[number%shelfSize] = nil; *row == (shelf{}) {
		delete(s, number/shelfSize)
	}
}

func (s shelves) all(yield func(*Message) bool) {
	for _, row := range s {
		for _, m := range row {
			if m != nil && !yield(m) {
				return
			}
		}
	}
}
