package domain

import "cmp"

// MessageState is where a message stands, as users see it.
type MessageState string

// The states of a message. A failed one is in the inbox; all after it have ended.
const (
	Pending   MessageState = "pending"
	Failed    MessageState = "failed"
	Completed MessageState = "completed"
	Discarded MessageState = "discarded"
	Resolved  MessageState = "resolved"
	Cancelled MessageState = "cancelled"
	Returned  MessageState = "returned"
)

// MessageStates lists every state of a message.
func MessageStates() []MessageState {
	return []MessageState{Pending, Failed, Completed, Discarded, Resolved, Cancelled, Returned}
}

// Ended reports whether nothing more will happen to a message in this state.
func (s MessageState) Ended() bool { return s != Pending && s != Failed }

// Place is which of its group's lines a message stands in. Snapshots store the values.
type Place uint8

// The places of a message.
const (
	Nowhere Place = 0 // ended, or in the inbox without holding its group
	Arrived Place = 1 // not yet seen by the resequencer
	Parked  Place = 2
	Queued  Place = 3
	Ahead   Place = 4 // runs before the queue
)

// Message is the record of a message. Its document and replies stay in the log.
type Message struct {
	Number     Number       `json:"number"`
	ID         string       `json:"id,omitempty"`
	State      MessageState `json:"state"`
	AcceptedAt Time         `json:"accepted_at"`
	RetriedAt  Time         `json:"retried_at,omitempty"`
	Arrival
	Progress *Progress `json:"progress,omitempty"` // nil until something happens to it

	Turn   Position `json:"turn,omitempty"` // the event that put it in its line
	Place  Place    `json:"place,omitempty"`
	Active bool     `json:"active,omitempty"` // it is the one that its group is running
	// Counted means that it was parked in sequence mode, where others wait for its number.
	Counted bool `json:"counted,omitempty"`
	Erased  bool `json:"erased,omitempty"`

	dirty, dormant bool
	stored         storage
	heapIndex      int32
	group          *Group
	previous, next *Message
}

// Key names the group that the message belongs to.
func (m *Message) Key() GroupKey {
	if m.dormant {
		return GroupKey{Flow: m.group.Key.Flow, Solo: m.Number}
	}
	return m.group.Key
}

// Since is when the message last entered the hub: its acceptance, or a retry from the inbox.
func (m *Message) Since() Time { return max(m.AcceptedAt, m.RetriedAt) }

// Document points at the document that the message runs with.
func (m *Message) Document() Content {
	if m.Progress != nil && m.Progress.Document != nil {
		return *m.Progress.Document
	}
	original := Content{Position: Position(m.Number), Type: JSONContent}
	if m.Envelope != nil {
		original.Type = cmp.Or(m.ContentType, JSONContent)
	}
	return original
}

// Entry returns the message's open inbox entry, or nil.
func (m *Message) Entry() *Entry {
	if m.Progress == nil {
		return nil
	}
	return m.Progress.Entry
}

// Clone returns a copy that later events do not change.
func (m *Message) Clone() *Message {
	clone := *m
	clone.previous, clone.next = nil, nil
	if m.Progress != nil {
		clone.Progress = m.Progress.copyTo(new(Progress))
	}
	return &clone
}
