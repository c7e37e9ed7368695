package wire

import "time"

// Source is a source's state.
type Source struct {
	Name  string      `json:"name"`
	Kind  string      `json:"kind"`
	Flow  string      `json:"flow"`
	State SourceState `json:"state"`
	Since time.Time   `json:"since"`
	Until *time.Time  `json:"until"` // of the next try, after a failure
	// Cause and Fix are there for an active source too, if its last poll failed.
	Cause    string     `json:"cause"`
	Fix      string     `json:"fix"`
	LastPoll *time.Time `json:"last_poll"` // the last good one
}

// SourceState says whether a source is read.
type SourceState string

// The states of a source. It is paused while its flow is.
const (
	SourceActive    SourceState = "active"
	SourceSuspended SourceState = "suspended"
	SourcePaused    SourceState = "paused"
)

// SourceStates lists every state of a source.
func SourceStates() []SourceState { return []SourceState{SourceActive, SourceSuspended, SourcePaused} }
