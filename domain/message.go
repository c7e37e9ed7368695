package domain

import (
	"cmp"
	"slices"
)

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

	dirty, stored  bool
	heapIndex      int32
	group          *Group
	previous, next *Message
}

// Progress is how far a message has got.
type Progress struct {
	Steps    []Step   `json:"steps,omitempty"`
	Run      int      `json:"run,omitempty"`   // retries from the inbox
	Calls    int      `json:"calls,omitempty"` // recorded calls
	Try      Try      `json:"try,omitzero"`
	Document *Content `json:"document,omitempty"` // after an edit
	Cancel   bool     `json:"cancel,omitempty"`
	Undoing  bool     `json:"undoing,omitempty"`
	Failure  *Entry   `json:"failure,omitempty"` // why it is being undone
	Entry    *Entry   `json:"entry,omitempty"`   // its open inbox entry
}

// StepStatus says what a step has left behind.
type StepStatus string

// The statuses of a step.
const (
	NotRun     StepStatus = ""
	Done       StepStatus = "done"
	Skipped    StepStatus = "skipped"
	Unknown    StepStatus = "unknown"
	Unaccepted StepStatus = "unaccepted" // the backend said yes, but its reply did not pass
	Undone     StepStatus = "undone"
)

// MayBeInEffect reports whether the backend holds, or may hold, the step's effect.
func (s StepStatus) MayBeInEffect() bool { return s == Done || s == Unknown || s == Unaccepted }

// Step is the state of one step of a message.
type Step struct {
	Status  StepStatus `json:"status,omitempty"`
	Run     int        `json:"run,omitempty"` // with the seed, fixes its key
	UndoRun int        `json:"undo_run,omitempty"`
	Reply   Content    `json:"reply,omitzero"`
	Stuck   *Entry     `json:"stuck,omitempty"` // its compensation failed for good
}

// Try is the state of the call that a message is trying to get through.
type Try struct {
	Ready    Position `json:"ready,omitempty"` // from this event on, a call may have been running
	ReadyAt  Time     `json:"ready_at,omitempty"`
	Due      Time     `json:"due,omitempty"`
	Attempts int      `json:"attempts,omitempty"`
	FirstAt  Time     `json:"first_at,omitempty"`  // when its first failed call began
	FailedAt Time     `json:"failed_at,omitempty"` // when its last failed call ended
	Evidence Position `json:"evidence,omitempty"`
	Cause    string   `json:"cause,omitempty"`
	Replied  bool     `json:"replied,omitempty"`
	Unknown  bool     `json:"unknown,omitempty"`
	Started  bool     `json:"started,omitempty"`
}

// Key names the group that the message belongs to.
func (m *Message) Key() GroupKey { return m.group.Key }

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
		progress := *m.Progress
		progress.Steps = slices.Clone(progress.Steps)
		clone.Progress = &progress
	}
	return &clone
}

// Step returns the state of the step at index, whether or not it has begun.
func (p *Progress) Step(index int) Step {
	if index < len(p.Steps) {
		return p.Steps[index]
	}
	return Step{Run: p.Run}
}

// nextStep is the first step still to run, or -1.
func (p *Progress) nextStep(plan *Plan) int {
	for i := range plan.Steps {
		if status := p.Step(i).Status; status != Done && status != Skipped {
			return i
		}
	}
	return -1
}

// nextUndo is the last step still to compensate, or -1.
func (p *Progress) nextUndo(plan *Plan) int {
	for i := len(plan.Steps) - 1; i >= 0; i-- {
		if step := p.Step(i); step.Status.MayBeInEffect() && step.Stuck == nil && plan.Steps[i].Undoable() {
			return i
		}
	}
	return -1
}

// lastStuck is the last step whose compensation failed for good, or -1.
func (p *Progress) lastStuck() int {
	for i, step := range slices.Backward(p.Steps) {
		if step.Stuck != nil {
			return i
		}
	}
	return -1
}
