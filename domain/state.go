package domain

import (
	"fmt"
	"iter"
	"maps"
)

// Counts says how a flow's messages stand. Conflicts and unreadable records are not among the accepted.
type Counts struct {
	Accepted   int64 `json:"accepted"`
	Pending    int64 `json:"pending"`
	Completed  int64 `json:"completed"`
	Failed     int64 `json:"failed"`
	Discarded  int64 `json:"discarded"`
	Resolved   int64 `json:"resolved"`
	Cancelled  int64 `json:"cancelled"`
	Returned   int64 `json:"returned"`
	Duplicates int64 `json:"duplicates"`
	Conflicts  int64 `json:"conflicts"`
	Unreadable int64 `json:"unreadable,omitempty"`
}

func (c *Counts) of(state MessageState) *int64 {
	switch state {
	case Pending:
		return &c.Pending
	case Failed:
		return &c.Failed
	case Discarded:
		return &c.Discarded
	case Resolved:
		return &c.Resolved
	case Cancelled:
		return &c.Cancelled
	case Returned:
		return &c.Returned
	default:
		return &c.Completed
	}
}

// State is the fold of the log up to Position. It holds every unfinished
// message; a group at rest may be missing, and must then be handed to
// [State.Adopt] before an event names it.
type State struct {
	Position Position
	Control  Control

	plans    map[PlanKey]*Plan
	counts   map[string]*Counts
	groups   map[GroupKey]*Group
	messages shelves
	changed  changeSet

	dormitories map[string]*Group // by flow
	scratch     scratch
}

// NewState returns the state before the first event.
func NewState() *State {
	return &State{
		Control:  newControl(),
		plans:    map[PlanKey]*Plan{},
		counts:   map[string]*Counts{},
		groups:   map[GroupKey]*Group{},
		messages: shelves{},

		dormitories: map[string]*Group{},
	}
}

// Message returns an unfinished message, or nil.
func (s *State) Message(number Number) *Message { return s.wake(s.messages.get(number)) }

// Messages yields every unfinished message, in no order. Some may be [Message.Dormant].
func (s *State) Messages() iter.Seq[*Message] { return s.messages.all }

// Group returns a group if it is in memory, or nil.
func (s *State) Group(key GroupKey) *Group {
	if key.Solo != 0 {
		s.Message(key.Solo)
	}
	return s.groups[key]
}

// GroupOf returns the group of an unfinished message.
func (s *State) GroupOf(m *Message) *Group { return s.wake(m).group }

// Groups yields every group in memory, in no order. Dormant messages have none.
func (s *State) Groups() iter.Seq[*Group] { return maps.Values(s.groups) }

// Plan returns a version of a flow, or nil.
func (s *State) Plan(key PlanKey) *Plan { return s.plans[key] }

// PlanOf returns the steps that a message runs under.
func (s *State) PlanOf(m *Message) *Plan { return s.plans[PlanKey{m.group.Key.Flow, m.Version}] }

// Current returns the version in force of a configured flow.
func (s *State) Current(flow string) *Plan {
	return s.plans[PlanKey{flow, s.Control.Flows[flow].Version}]
}

// Counts says how a flow's messages stand.
func (s *State) Counts(flow string) Counts {
	if counts := s.counts[flow]; counts != nil {
		return *counts
	}
	return Counts{}
}

// Apply folds the next event of the log. It returns the group that changed, if one did.
func (s *State) Apply(e *Event) (*Group, error) {
	if e.Position != s.Position+1 {
		return nil, fmt.Errorf("event %d follows event %d: the log has a hole", e.Position, s.Position)
	}
	s.Position = e.Position
	if e.Message != 0 {
		return s.applyToMessage(e)
	}
	if s.applyControl(e) {
		return nil, nil
	}
	g := s.Adopt(KeyOf(e), GroupRecord{})
	g.applyOwn(e)
	s.changed.group(g)
	return g, nil
}

func (s *State) applyToMessage(e *Event) (*Group, error) {
	if _, erased := e.Data.(*MessageErased); erased {
		return nil, nil // the message has ended, and stays as it is
	}
	counts := s.counts[e.Flow]
	if counts == nil {
		counts = new(Counts)
		s.counts[e.Flow] = counts
	}
	s.changed.counts = true
	if _, duplicate := e.Data.(*MessageDuplicate); duplicate {
		counts.Duplicates++
		return nil, nil
	}
	m := s.Message(e.Message)
	if m == nil {
		var err error
		if m, err = s.admit(e, counts); err != nil {
			return nil, err
		}
	}
	g := m.group
	g.count(m, counts, -1)
	m.Apply(e)
	g.count(m, counts, +1)
	g.place(m, e)
	s.changed.message(m)
	s.changed.group(g)
	if next := g.promote(e); next != nil {
		s.changed.message(next)
	}
	if m.State.Ended() {
		s.messages.remove(m.Number)
		if g.Key.Solo != 0 {
			delete(s.groups, g.Key)
		}
	}
	return g, nil
}

// admit brings a message into memory: a new one, or a completed one that is being cancelled.
func (s *State) admit(e *Event, counts *Counts) (*Message, error) {
	var m *Message
	if cancelling, ok := e.Data.(*MessageCancelling); ok && cancelling.Completed != nil {
		m = cancelling.Completed.Clone()
		m.dirty, m.stored = false, unstored
		counts.Completed--
	} else {
		var err error
		if m, err = NewMessage(e); err != nil {
			return nil, err
		}
		switch e.Data.(type) {
		case *MessageConflict:
			counts.Conflicts++
		case *MessageUnreadable:
			counts.Unreadable++
		default:
			counts.Accepted++
		}
	}
	m.group = s.Adopt(KeyOf(e), GroupRecord{})
	m.group.count(m, counts, +1)
	s.messages.put(m)
	return m, nil
}

func (g *Group) count(m *Message, counts *Counts, by int32) {
	*counts.of(m.State) += int64(by)
	if m.State == Pending {
		g.pending += by
	}
	if !m.State.Ended() {
		g.open += by
	}
}

// Adopt returns the group in memory, bringing it in from its record if it is not there.
func (s *State) Adopt(key GroupKey, record GroupRecord) *Group {
	g := s.groups[key]
	if g == nil {
		g = &Group{Key: key, GroupRecord: record}
		s.groups[key] = g
	}
	return g
}

// Release drops a group at rest from memory, unless it has changed since [State.TakeChanges].
func (s *State) Release(key GroupKey) {
	if g := s.groups[key]; g != nil && g.AtRest() && !g.dirty {
		delete(s.groups, key)
	}
}

// Attach ties a message that was replayed from its own events to its group, so that actions can be decided on it.
func (m *Message) Attach(g *Group) { m.group = g }
