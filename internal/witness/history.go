// Package witness holds a hub to its promises, by what its senders and backends
// saw and nothing else. It shares no code with the hub. It judges each
// observation as it comes, and keeps a few words for each message and each key,
// however often they are repeated.
package witness

import (
	"fmt"
	"sync"
)

// Promise names what a [Breach] breaks.
type Promise string

// The promises that a history is held to.
const (
	NothingLost Promise = "nothing acknowledged is lost"
	InOrder     Promise = "a group runs in order"
	SameBytes   Promise = "a key always comes with the same bytes"
	OneKey      Promise = "a step runs under a new key only once undone or refused"
	NoRepeat    Promise = "a step that is not repeatable is not repeated"
	OneNumber   Promise = "a message has one number, and a number one message"
	OneOutcome  Promise = "an outcome never changes"
	TrueOutcome Promise = "an outcome is what the backends saw"
)

// Breach is one broken promise.
type Breach struct {
	Promise Promise
	Detail  string
}

// keptBreaches bounds the memory of a history that has gone badly wrong.
const keptBreaches = 50

// Flow is what a sender knows of its configuration.
type Flow struct {
	Name  string
	Steps []Step
}

// Step is one call of a flow.
type Step struct {
	Name string
	Once bool // it is not repeatable; a flow has at most one such
}

// ID is the sender's name for a message. They count from 1.
type ID int32

// Outcome is how a message has ended.
type Outcome string

// The ends of a message.
const (
	Completed Outcome = "completed"
	Discarded Outcome = "discarded"
	Cancelled Outcome = "cancelled"
)

type message struct {
	flow     *Flow
	group    *group // nil if it has none
	previous ID     // in its group
	number   int64
	runs     []run // oldest first
	outcome  Outcome
	asked    Outcome // the end that an operator has asked for, with or without an answer
	// doubts are the calls of its unrepeatable step that were not declined, less those that an operator has ruled out.
	doubts  int32
	settled bool
}

type group struct {
	name    string
	length  int
	last    ID // sent
	started ID // the latest that has been called
}

type groupKey struct {
	flow *Flow
	name string
}

// Tally counts what a history has seen.
type Tally struct {
	Sent, Acknowledged int
	// Settled messages have had every step applied, or been given up.
	Settled int
	Calls   int
	// Repeats came under a known key. The late ones did so after a later message of their group had started.
	Repeats, Late int
	Undone        int
	Breaches      int
}

// History is safe for concurrent use. The zero History is empty.
type History struct {
	mu       sync.Mutex
	messages []message
	groups   map[groupKey]*group
	numbers  map[int64]ID
	tally    Tally
	breaches []Breach
}

// Send notes a message before it is first sent. It returns its id, and its place in its group, from 1. An empty name is no group.
func (h *History) Send(flow *Flow, groupName string) (id ID, place int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.groups == nil {
		h.groups, h.numbers = map[groupKey]*group{}, map[int64]ID{}
	}
	h.tally.Sent++
	m, id := message{flow: flow}, ID(h.tally.Sent)
	if groupName != "" {
		key := groupKey{flow, groupName}
		if h.groups[key] == nil {
			h.groups[key] = &group{name: groupName}
		}
		g := h.groups[key]
		m.group, m.previous, g.last = g, g.last, id
		g.length++
		place = g.length
	}
	h.messages = append(h.messages, m)
	return id, place
}

// Tally returns the counts so far.
func (h *History) Tally() Tally {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tally
}

// Breaches returns the first of the promises broken so far.
func (h *History) Breaches() []Breach {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.breaches
}

// with runs judge on a message, under the lock.
func (h *History) with(id ID, judge func(m *message)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if id < 1 || int(id) > len(h.messages) {
		h.record(OneNumber, fmt.Sprintf("nobody has sent a message with id %d", id))
		return
	}
	m := h.at(id)
	judge(m)
	if !m.settled && (m.applied() || m.asked != "") {
		m.settled = true
		h.tally.Settled++
	}
}

func (h *History) at(id ID) *message { return &h.messages[id-1] }

func (h *History) breach(promise Promise, id ID, format string, args ...any) {
	m := h.at(id)
	h.record(promise, fmt.Sprintf("id %d of %s (number %d): %s", id, m.flow.Name, m.number, fmt.Sprintf(format, args...)))
}

func (h *History) record(promise Promise, detail string) {
	if h.tally.Breaches++; len(h.breaches) < keptBreaches {
		h.breaches = append(h.breaches, Breach{promise, detail})
	}
}
