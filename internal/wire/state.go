package wire

import (
	"encoding/json"
	"time"

	"millrace/domain"
)

// Flow is a configured flow and its counts.
type Flow struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	domain.Counts
}

// Group is a row of the list of groups.
type Group struct {
	Flow    string            `json:"flow"`
	Group   string            `json:"group"`
	State   domain.GroupState `json:"state"`
	Pending int               `json:"pending"`
	// Next is the number awaited in sequence mode, and Missing the first hundred that a skip would pass.
	Next      *json.Number   `json:"next"`
	Missing   []json.Number  `json:"missing"`
	BlockedBy *domain.Number `json:"blocked_by"`
}

// Backend is a backend's state.
type Backend struct {
	Name    string              `json:"name"`
	State   domain.BackendState `json:"state"`
	Since   time.Time           `json:"since"`
	Until   *time.Time          `json:"until"` // of the next probe
	Cause   string              `json:"cause"`
	Fix     string              `json:"fix"`
	Waiting int                 `json:"waiting"`
}

// Entry is an open inbox entry. A gap's Number is the lowest message parked behind it.
type Entry struct {
	Kind     domain.Kind   `json:"kind"`
	Number   domain.Number `json:"number"`
	Flow     string        `json:"flow"`
	Group    string        `json:"group"`
	ID       string        `json:"id"`
	Step     string        `json:"step"`
	Chunk    int           `json:"chunk,omitempty"`
	Backend  string        `json:"backend"`
	Since    time.Time     `json:"since"`
	Cause    string        `json:"cause"`
	Fix      string        `json:"fix"`
	Runbook  string        `json:"runbook"`
	InEffect []string      `json:"in_effect,omitempty"`
	// Source and Place say where an unreadable record came from.
	Source string `json:"source,omitempty"`
	Place  string `json:"place,omitempty"`
	// ConflictsWith is the earlier message of a conflict.
	ConflictsWith domain.Number `json:"conflicts_with,omitempty"`
	// Request and Reply are the call to look into, for cleanup and in_doubt.
	Request *Request `json:"request,omitempty"`
	Reply   *Content `json:"reply,omitempty"`
}

// Cause is the inbox entries that have one cause.
type Cause struct {
	Kind    domain.Kind   `json:"kind"`
	Flow    string        `json:"flow"`
	Step    string        `json:"step"`
	Backend string        `json:"backend"`
	Cause   string        `json:"cause"`
	Fix     string        `json:"fix"`
	Count   int           `json:"count"`
	First   domain.Number `json:"first"`
}
