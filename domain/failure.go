package domain

import "fmt"

// Kind sorts inbox entries by what went wrong.
type Kind string

// The kinds of inbox entry.
const (
	KindRejected   Kind = "rejected"
	KindExhausted  Kind = "exhausted"
	KindExpired    Kind = "expired"
	KindExpression Kind = "expression"
	KindLate       Kind = "late"
	KindGap        Kind = "gap"
	KindConflict   Kind = "conflict"
	KindUnreadable Kind = "unreadable"
	KindCleanup    Kind = "cleanup"
	KindInDoubt    Kind = "in_doubt"
)

// Kinds lists every kind of inbox entry.
func Kinds() []Kind {
	return []Kind{KindRejected, KindExhausted, KindExpired, KindExpression, KindLate, KindGap, KindConflict, KindUnreadable, KindCleanup, KindInDoubt}
}

// RoutineKinds are what a bulk action takes unless it names a kind. The others each need a person's judgement.
func RoutineKinds() []Kind { return []Kind{KindRejected, KindExhausted, KindExpired, KindExpression} }

// Failure says in plain words what went wrong and what to do. It quotes no
// document or reply, so that like failures have the same cause.
type Failure struct {
	Kind Kind `json:"kind"`
	StepRef
	Backend string `json:"backend,omitempty"`
	Cause   string `json:"cause"`
	Fix     string `json:"fix"`
	Runbook string `json:"runbook,omitempty"`
}

// Entry is a failure as the state remembers it.
type Entry struct {
	Failure
	Opened   Position `json:"opened"`
	OpenedAt Time     `json:"opened_at"`
	Evidence Position `json:"evidence,omitempty"` // the event whose body is the reply or error
	InEffect []string `json:"in_effect,omitempty"`
	Unknown  bool     `json:"unknown,omitempty"` // of a compensation: it may have taken effect after all
	With     Number   `json:"with,omitempty"`    // of a conflict
	Origin            // of an unreadable record
}

var (
	lateFailure = Failure{
		Kind:  KindLate,
		Cause: "it sorts before a message that was already released, or reuses a sequence number",
		Fix:   "Retry it to deliver it out of order, or discard it. If the sender's counter has restarted, reset the group first.",
	}
	conflictFailure = Failure{
		Kind:  KindConflict,
		Cause: "an earlier message has the same id and other content",
		Fix:   "Compare the two. Discard this one, or retry it to deliver it as well.",
	}
)

const inDoubtFix = "Find out in the backend whether the request took effect. Then resolve the message, saying whether it happened. If it did, give its reply too, where later steps read it."

// GapFailure describes an open gap as an inbox entry.
func GapFailure(next Sequence) Failure {
	return Failure{
		Kind:  KindGap,
		Cause: fmt.Sprintf("sequence number %s has not arrived", next),
		Fix:   "Have the sender send it, or skip the gap in this group.",
	}
}

// Refusal says why an action does not apply to the present state.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// EntryOpenedBy returns the failure with which an event opens an inbox entry, if it does.
func EntryOpenedBy(e *Event) (failure Failure, opens bool) {
	switch data := e.Data.(type) {
	case *MessageFailed:
		return data.Failure, true
	case *MessageConflict:
		return conflictFailure, true
	case *MessageUnreadable:
		return data.Failure(), true
	case *MessageLate:
		return lateFailure, !data.Deliver
	case *GroupGapOpened:
		return GapFailure(data.From), true
	default:
		return failure, false
	}
}

// Unclear says what an action must add before it can be carried out.
type Unclear string

func (u Unclear) Error() string { return string(u) }
