package core

import "millrace/domain"

// The core does not see documents, but it orders calls so that each document is read from the log in time, and only once.
const (
	// aheadBytes bounds the documents of one lane that are announced before their turn.
	aheadBytes = 4 << 20
	// chunkedBytes bounds the documents of one lane whose chunks are being called. If more
	// took turns than the workers can keep at hand, each chunk would have its whole document read and cut again.
	chunkedBytes = 16 << 20
	// smallBytes is the size up to which a document does not count there, since cutting it again costs little.
	smallBytes = 64 << 10
)

// upcoming appends the messages that have come near the head of a moving lane.
func (c *Core) upcoming(numbers []domain.Number, l *lane) []domain.Number {
	if l.boarded <= c.Lookahead/8 {
		return numbers
	}
	l.boarded = 0
	r, bytes := l.untried.first, 0
	for place := 0; r != nil && place < c.Lookahead; place, r = place+1, r.next {
		m := r.group.Active()
		if bytes += int(m.Bytes); bytes > aheadBytes {
			break
		}
		if !r.announced {
			r.announced, numbers = true, append(numbers, m.Number)
		}
	}
	return numbers
}

// chunking is a runner's part in a lane's chunkedBytes.
type chunking struct {
	lane   *lane
	number domain.Number
	bytes  int
}

// hasRoomForChunks reports whether a queued runner may have a call without taking the lane past chunkedBytes.
func (l *lane) hasRoomForChunks(r *runner) bool {
	if l.chunked == 0 || r == nil || r.chunking != nil {
		return true
	}
	bytes := chunkingBytes(r.group.Active())
	return bytes == 0 || l.chunked+bytes <= chunkedBytes
}

func chunkingBytes(m *domain.Message) int {
	if m.Bytes <= smallBytes {
		return 0
	}
	return int(m.Bytes)
}

func (r *runner) beginChunks(l *lane) {
	if m := r.group.Active(); r.chunking == nil {
		r.chunking = &chunking{l, m.Number, chunkingBytes(m)}
		l.chunked += r.chunking.bytes
	}
}

// reviewChunks lets a message that has begun its chunks go on before others begin theirs. One
// that waits for anything else, such as a retry, gives up its part, so that it holds nobody up.
func (r *runner) reviewChunks() {
	switch c, m := r.chunking, r.group.Active(); {
	case c == nil:
	case r.lane == c.lane && m.Number == c.number && r.queue == &r.lane.untried:
		r.bringUp()
	case r.lane != nil && r.out > 0 && r.lane.limit.max > 0: // or the groups that max_groups keeps out would block it
		r.bringUp()
		r.endChunks()
	case r.lane != nil || (len(r.items) == 0 && !r.deciding):
		r.endChunks()
	}
}

func (r *runner) endChunks() {
	if c := r.chunking; c != nil {
		c.lane.chunked, r.chunking = c.lane.chunked-c.bytes, nil
	}
}
