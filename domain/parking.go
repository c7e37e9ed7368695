package domain

import (
	"cmp"
	"container/heap"
)

// parking holds a group's messages until the resequencer releases them.
type parking struct {
	arrived line                  // not yet looked at
	parked  line                  // in order of arrival, which is the order in which they fall due
	lowest  sequenceHeap          // the same messages, in sequence order
	byValue map[Sequence]*Message // one of them for each value
}

func (p *parking) park(m *Message) {
	p.parked.push(m)
	heap.Push(&p.lowest, m)
	if p.byValue == nil {
		p.byValue = map[Sequence]*Message{}
	}
	if p.byValue[m.Sequence] == nil {
		p.byValue[m.Sequence] = m
	}
}

func (p *parking) unpark(m *Message) {
	p.parked.remove(m)
	heap.Remove(&p.lowest, int(m.heapIndex))
	if p.byValue[m.Sequence] == m {
		delete(p.byValue, m.Sequence)
	}
}

func (p *parking) empty() bool { return p.arrived.first == nil && p.parked.first == nil }

// inSequence orders messages by value, and ties by arrival.
func inSequence(a, b *Message) int {
	return cmp.Or(a.Sequence.Compare(b.Sequence), cmp.Compare(a.Number, b.Number))
}

type sequenceHeap []*Message

func (h sequenceHeap) Len() int           { return len(h) }
func (h sequenceHeap) Less(i, j int) bool { return inSequence(h[i], h[j]) < 0 }

func (h sequenceHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = int32(i), int32(j)
}

func (h *sequenceHeap) Push(item any) {
	m := item.(*Message)
	m.heapIndex = int32(len(*h))
	*h = append(*h, m)
}

func (h *sequenceHeap) Pop() any {
	last := len(*h) - 1
	m := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return m
}

// front appends the messages that pass a test which, once false, stays false
// further up the order. It looks at little more than those.
func (h sequenceHeap) front(found []*Message, index int, passes func(*Message) bool) []*Message {
	if index >= len(h) || !passes(h[index]) {
		return found
	}
	return h.front(h.front(append(found, h[index]), 2*index+1, passes), 2*index+2, passes)
}
