package wire

import (
	"encoding/json"

	"millrace/domain"
)

// Action is the optional body of any action.
type Action struct {
	Reason string `json:"reason,omitempty"`
}

// Retry may replace the document: JSON as it is, XML as a string.
type Retry struct {
	Action
	Body json.RawMessage `json:"body,omitempty"`
}

// Resolve says, of a step in doubt, whether it happened and what its reply was.
type Resolve struct {
	Action
	Happened *bool           `json:"happened,omitempty"`
	Reply    json.RawMessage `json:"reply,omitempty"`
}

// Reset sets the sequence value that a group expects: a number or a string.
type Reset struct {
	Action
	Next json.RawMessage `json:"next"`
}

// InboxFilter picks inbox entries. Empty fields match everything.
type InboxFilter struct {
	Flow    string      `json:"flow,omitempty"`
	Group   string      `json:"group,omitempty"`
	Backend string      `json:"backend,omitempty"`
	Step    string      `json:"step,omitempty"`
	Kind    domain.Kind `json:"kind,omitempty"`
	Cause   string      `json:"cause,omitempty"` // as the list of causes gives it
}

// Bulk retries or discards the entries that a filter picks, at most Rate a second.
type Bulk struct {
	Action
	InboxFilter
	Rate int `json:"rate,omitempty"`
}

// BulkResult counts the entries acted on, and those that someone else got to first.
type BulkResult struct {
	Count   int `json:"count"`
	Skipped int `json:"skipped"`
}

// Acted answers an action that is in effect. Number and State are there for a message.
type Acted struct {
	Number domain.Number       `json:"number,omitempty"`
	State  domain.MessageState `json:"state,omitempty"`
	Detail string              `json:"detail"`
}
