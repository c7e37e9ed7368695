package wire

import (
	"encoding/json"

	"millrace/domain"
)

// Status says what became of one message of a request.
type Status string

// The three answers to a message.
const (
	Accepted  Status = "accepted"
	Duplicate Status = "duplicate"
	Conflict  Status = "conflict"
)

// Receipt is the answer for one message.
type Receipt struct {
	Number domain.Number `json:"number"`
	Status Status        `json:"status"`
}

// Sent answers a request of messages, in input order.
type Sent struct {
	Messages []Receipt `json:"messages,omitzero"`

	// The rest are for a caller that waited.
	Number domain.Number       `json:"number,omitempty"`
	State  domain.MessageState `json:"state,omitempty"`
	Result json.RawMessage     `json:"result,omitempty"`
}
