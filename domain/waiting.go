package domain

import (
	"fmt"
	"strings"
)

// WaitReason says what a pending message is waiting for.
type WaitReason string

// The reasons to wait.
const (
	WaitGap         WaitReason = "gap"
	WaitWindow      WaitReason = "window"
	WaitPredecessor WaitReason = "predecessor"
	WaitPaused      WaitReason = "paused"
	WaitBackend     WaitReason = "backend"
	WaitBackoff     WaitReason = "backoff"
	WaitPool        WaitReason = "pool"
	WaitCall        WaitReason = "call"
)

// Waiting explains why a pending message has not ended.
type Waiting struct {
	Reason WaitReason `json:"reason"`
	Detail string     `json:"detail"`
	Since  Time       `json:"since"`
}

// WaitingFor explains a pending message as far as the log can. It reports
// false when nothing in the log holds the message back.
func (s *State) WaitingFor(m *Message, now Time) (Waiting, bool) {
	g := m.group
	flow := s.Control.Flows[g.Key.Flow]
	since := func(t Time) Time { return max(t, m.Since()) }
	switch {
	case m.Place == Arrived || m.Place == Parked:
		return s.waitingForOrder(m), true
	case g.PausedAt != 0:
		return Waiting{WaitPaused, fmt.Sprintf("group %s is paused", g.Key.Name), since(g.PausedAt)}, true
	case flow.Paused != 0:
		return Waiting{WaitPaused, fmt.Sprintf("flow %s is paused", g.Key.Flow), since(flow.PausedAt)}, true
	case !m.Active:
		return Waiting{WaitPredecessor, s.describeHead(g, now), m.Since()}, true
	}
	target, needsCall := s.NextCall(g, nil)
	if !needsCall {
		return Waiting{}, false
	}
	name, try := m.BackendOf(s.PlanOf(m), target.Target), m.Progress.TryOf(target.Target)
	switch backend := s.Control.Backend(name); {
	case name != "" && backend.State != BackendActive:
		return Waiting{WaitBackend, fmt.Sprintf("backend %s is %s", name, backend.standing(name)), since(backend.Since)}, true
	case try.Due > now:
		detail := fmt.Sprintf("%s is tried again at %s: %s", target.Describe(s.PlanOf(m)), clock(try.Due), try.Cause)
		return Waiting{WaitBackoff, detail, try.ReadyAt}, true
	default:
		return Waiting{}, false
	}
}

// standing gives the state and cause of a backend that is not active, to follow "backend NAME is".
func (b Backend) standing(name string) string {
	if b.Manual {
		return b.Cause
	}
	cause := strings.TrimPrefix(b.Cause, "backend "+name+": ")
	if rest, named := strings.CutPrefix(cause, "backend "+name+" "); named {
		cause = "it " + rest
	}
	return fmt.Sprintf("%s: %s", b.State, cause)
}

// Describe names a target for people.
func (t Target) Describe(plan *Plan) string {
	if t.Undo {
		return "the compensation of step " + plan.Steps[t.Index].Name
	}
	return "step " + plan.Steps[t.Index].Name
}

func clock(t Time) string { return t.UTC().Format("15:04:05 UTC") }

func (s *State) waitingForOrder(m *Message) Waiting {
	g, order := m.group, s.Order(m.group.Key.Flow)
	if order.Mode != OrderSequence {
		return Waiting{WaitWindow, fmt.Sprintf("it is parked until %s, in case earlier messages come", clock(m.Since().Add(order.Window))), m.Since()}
	}
	detail := fmt.Sprintf("it is number %s in group %s, and number %s has not arrived", m.Sequence, g.Key.Name, g.Awaited(order))
	if m.Place == Arrived {
		detail = "it has just arrived, and is being put in order"
	}
	return Waiting{WaitGap, detail, m.Since()}
}

func (s *State) describeHead(g *Group, now Time) string {
	if holder := g.BlockedBy(); holder != nil {
		return fmt.Sprintf("message %d holds its group, and is in the inbox: %s", holder.Number, holder.Entry().Cause)
	}
	detail := fmt.Sprintf("message %d of its group runs first", g.active.Number)
	if waiting, held := s.WaitingFor(g.active, now); held {
		detail += ", and waits: " + waiting.Detail
	}
	return detail
}
