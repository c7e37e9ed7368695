package domain

func init() {
	register[MessageAccepted]()
	register[MessageDuplicate]()
	register[MessageConflict]()
	register[MessageParked]()
	register[MessageReleased]()
	register[MessageLate]()
	register[MessageCompleted]()
	register[MessageFailed]()
	register[MessageRetried]()
	register[MessageDiscarded]()
	register[MessageResolved]()
	register[MessageCancelling]()
	register[MessageCancelled]()
	register[MessageReturned]()
}

// JSONContent is the content type of a document whose envelope names none.
const JSONContent = "application/json"

// Envelope is what came with a document.
type Envelope struct {
	ContentType string            `json:"content_type,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Traceparent string            `json:"traceparent,omitempty"`
	Tracestate  string            `json:"tracestate,omitempty"`
}

// Arrival is what intake learned about a document, which is the event's body.
type Arrival struct {
	Seed     Seed     `json:"seed"`
	Version  Position `json:"version"` // the config.applied event that defines its steps
	Sequence Sequence `json:"sequence,omitempty"`
	Bytes    int32    `json:"bytes"` // of the document as it was sent
	*Envelope
}

// MessageAccepted brings a message in.
type MessageAccepted struct {
	Arrival
	// Digest lets the append tell a duplicate from a conflict. It is not part of the event.
	Digest [16]byte `json:"-"`
}

// MessageDuplicate records that a known message was sent again.
type MessageDuplicate struct {
	OfConflict bool `json:"of_conflict,omitempty"`
}

// MessageConflict brings in a message that reuses an identity with other content.
type MessageConflict struct {
	With Number `json:"with"`
	Arrival
}

// MessageParked holds a message back until its predecessor comes or its window ends.
type MessageParked struct {
	Awaiting Sequence `json:"awaiting,omitempty"` // empty in a window
}

// MessageReleased puts a message in its group's queue.
type MessageReleased struct {
	// Next is the lowest sequence value that is not late from now on; empty leaves it as it was.
	Next Sequence `json:"next,omitempty"`
	// Passed lists the numbers between this message and Next, whose messages ended while parked.
	Passed []Sequence `json:"passed,omitempty"`
}

// MessageLate records that a message's turn had passed.
type MessageLate struct {
	Next    Sequence `json:"next,omitempty"`
	Deliver bool     `json:"deliver,omitempty"` // otherwise it enters the inbox
}

// MessageCompleted ends a message whose steps have all passed.
type MessageCompleted struct{}

// MessageFailed opens an inbox entry.
type MessageFailed struct {
	Failure
	Hold     bool      `json:"hold,omitempty"` // it keeps its place, so its group waits
	InEffect []string  `json:"in_effect,omitempty"`
	Doubt    []StepRef `json:"doubt,omitempty"` // the calls whose outcome is unknown
}

// Route says where a message that had left its group's line rejoins it.
type Route string

// The ways back into a group.
const (
	RouteAhead Route = "ahead" // before everything that has not started
	RouteQueue Route = "queue" // behind everything released
	RouteOrder Route = "order" // through the resequencer
)

// Rerun says how the steps that are not in effect run again.
type Rerun struct {
	Version Position `json:"version"`
	SameKey bool     `json:"same_key,omitempty"` // the step whose outcome was unknown keeps its key
}

// MessageRetried takes a message out of the inbox to run again. After an edit,
// its body is the new document.
type MessageRetried struct {
	Reasoned
	Rerun
	Route       Route  `json:"route"`
	Undo        bool   `json:"undo,omitempty"` // it is the compensations that run again
	Edited      bool   `json:"edited,omitempty"`
	ContentType string `json:"content_type,omitempty"`
}

// MessageDiscarded ends a message that a person gave up.
type MessageDiscarded struct{ Reasoned }

// MessageResolved ends a message that a person finished by hand.
type MessageResolved struct{ Reasoned }

// MessageCancelling asks for a message to be undone.
type MessageCancelling struct {
	Reasoned
	// Completed carries the record of a message that had ended, since no snapshot holds it.
	Completed *Message `json:"completed,omitempty"`
}

// MessageCancelled ends a message that was undone on request.
type MessageCancelled struct {
	FreesIdentity bool `json:"frees_identity,omitempty"`
}

// MessageReturned ends a failed message that was undone and left to its caller. It frees the identity.
type MessageReturned struct{ Failure }

func (*MessageAccepted) Type() EventType   { return "message.accepted" }
func (*MessageDuplicate) Type() EventType  { return "message.duplicate" }
func (*MessageConflict) Type() EventType   { return "message.conflict" }
func (*MessageParked) Type() EventType     { return "message.parked" }
func (*MessageReleased) Type() EventType   { return "message.released" }
func (*MessageLate) Type() EventType       { return "message.late" }
func (*MessageCompleted) Type() EventType  { return "message.completed" }
func (*MessageFailed) Type() EventType     { return "message.failed" }
func (*MessageRetried) Type() EventType    { return "message.retried" }
func (*MessageDiscarded) Type() EventType  { return "message.discarded" }
func (*MessageResolved) Type() EventType   { return "message.resolved" }
func (*MessageCancelling) Type() EventType { return "message.cancelling" }
func (*MessageCancelled) Type() EventType  { return "message.cancelled" }
func (*MessageReturned) Type() EventType   { return "message.returned" }

// FreesIdentity reports whether a resend runs afresh once e is committed.
func (e *Event) FreesIdentity() bool {
	switch data := e.Data.(type) {
	case *MessageReturned:
		return e.ID != ""
	case *MessageCancelled:
		return e.ID != "" && data.FreesIdentity
	default:
		return false
	}
}

// Arrives reports whether an event brings a message in, and the digest under which it claims its identity.
func (e *Event) Arrives() (digest [16]byte, arrives bool) {
	switch data := e.Data.(type) {
	case *MessageAccepted:
		return data.Digest, true
	case *MessageUnreadable: // its id covers its content, so it never conflicts
		return digest, true
	default:
		return digest, false
	}
}
