package domain

import (
	"hash/crc32"
	"maps"
)

// Shards is how many parts the groups fall into. It is part of the stored format.
const Shards = 64

// GroupKey names a group. A message without a group is a group of one, named by its number.
type GroupKey struct {
	Flow string
	Name string
	Solo Number
}

// KeyOf names the group that an event of a message or a group is about.
func KeyOf(e *Event) GroupKey {
	if e.Group == "" {
		return GroupKey{Flow: e.Flow, Solo: e.Message}
	}
	return GroupKey{Flow: e.Flow, Name: e.Group}
}

// Shard is the part that the group belongs to.
func (k GroupKey) Shard() int {
	if k.Name == "" {
		return int(k.Solo % Shards)
	}
	return int(crc32.ChecksumIEEE([]byte(k.Flow+"\x00"+k.Name)) % Shards)
}

// GroupState is where a group stands, as users see it.
type GroupState string

// The states of a group.
const (
	StateIdle    GroupState = "idle"
	StateRunning GroupState = "running"
	StateWaiting GroupState = "waiting"
	StateBlocked GroupState = "blocked"
	StatePaused  GroupState = "paused"
)

// GroupStates lists every state of a group.
func GroupStates() []GroupState {
	return []GroupState{StateIdle, StateRunning, StateWaiting, StateBlocked, StatePaused}
}

// GroupRecord is what a group remembers apart from its messages.
type GroupRecord struct {
	// Next is the number awaited in sequence mode; in a window, the last value released.
	Next    Sequence `json:"next,omitempty"`
	ResetAt Time     `json:"reset_at,omitempty"`
	// Spent holds the values of messages that ended while parked: nobody waits for them.
	Spent    map[Sequence]bool `json:"spent,omitempty"`
	Gap      *Entry            `json:"gap,omitempty"`
	PausedAt Time              `json:"paused_at,omitempty"`
}

// Group is the messages of one flow that run one at a time, in order.
type Group struct {
	Key GroupKey
	GroupRecord

	parking      *parking // nil while nothing awaits release
	ahead, queue line
	active       *Message
	open         int32 // unfinished messages, failed ones included
	pending      int32
	dirty        bool
	storedBlank  bool // its row in the snapshot says only that it exists
}

// Active returns the message that the group is running, or nil.
func (g *Group) Active() *Message { return g.active }

// Pending counts the group's pending messages.
func (g *Group) Pending() int { return int(g.pending) }

// BlockedBy returns the failed message that holds the group, or nil.
func (g *Group) BlockedBy() *Message {
	if head := g.queue.first; head != nil && head.State == Failed {
		return head
	}
	return nil
}

// LowestParked returns the parked message that sorts first, or nil.
func (g *Group) LowestParked() *Message {
	if g.parking == nil || len(g.parking.lowest) == 0 {
		return nil
	}
	return g.parking.lowest[0]
}

// HasUnordered reports whether a message up to the given position still awaits the resequencer's first look.
func (g *Group) HasUnordered(upTo Position) bool {
	return g.parking != nil && g.parking.arrived.first != nil && g.parking.arrived.first.Turn <= upTo
}

// State sums the group up.
func (g *Group) State() GroupState {
	switch {
	case g.PausedAt != 0:
		return StatePaused
	case g.BlockedBy() != nil:
		return StateBlocked
	case g.active != nil:
		return StateRunning
	case g.parking != nil:
		return StateWaiting
	default:
		return StateIdle
	}
}

// AtRest reports whether the group can be left to the snapshot until an event names it.
func (g *Group) AtRest() bool { return g.open == 0 && g.PausedAt == 0 }

func (g *Group) applyOwn(e *Event) {
	switch data := e.Data.(type) {
	case *GroupGapOpened:
		g.Gap = &Entry{Failure: GapFailure(data.From), Opened: e.Position, OpenedAt: e.Time}
	case *GroupGapSkipped:
		g.expect(data.Before)
		maps.DeleteFunc(g.Spent, func(value Sequence, _ bool) bool { return value.Compare(data.Before) < 0 })
	case *GroupReset:
		g.expect(data.Next)
		g.ResetAt, g.Spent = e.Time, nil
	case *GroupPaused:
		g.PausedAt = e.Time
	case *GroupResumed:
		g.PausedAt = 0
	}
}

// expect moves the resequencer on, which closes the gap entry.
func (g *Group) expect(next Sequence) { g.Next, g.Gap = next, nil }

// place moves a message between the group's lines after one of its events.
func (g *Group) place(m *Message, e *Event) {
	switch data := e.Data.(type) {
	case *MessageAccepted:
		if m.Sequence == "" {
			g.move(m, Queued, e)
		} else {
			g.move(m, Arrived, e)
		}
	case *MessageParked:
		delete(g.Spent, m.Sequence)
		m.Counted = data.Awaiting != ""
		g.move(m, Parked, e)
	case *MessageReleased:
		if data.Next != "" {
			g.expect(data.Next)
		}
		for _, value := range data.Passed {
			delete(g.Spent, value)
		}
		delete(g.Spent, m.Sequence)
		g.move(m, Queued, e)
	case *MessageLate:
		if data.Deliver {
			g.move(m, Queued, e)
		} else {
			g.move(m, Nowhere, e)
		}
	case *MessageFailed:
		g.deactivate(m)
		if !data.Hold {
			g.leave(m, e)
		}
	case *MessageRetried:
		g.rejoin(m, data.Route, e)
	case *MessageCancelling, *StepResolved, *CompensationResolved:
		g.rejoin(m, RouteAhead, e)
	}
	if m.State.Ended() {
		g.deactivate(m)
		g.leave(m, e)
	}
}

func (g *Group) rejoin(m *Message, route Route, e *Event) {
	if m.Place != Nowhere {
		return
	}
	switch route {
	case RouteAhead:
		g.move(m, Ahead, e)
	case RouteQueue:
		g.move(m, Queued, e)
	case RouteOrder:
		g.move(m, Arrived, e)
	}
}

// leave takes a message out of line for good. Its number has come, so it makes no gap.
func (g *Group) leave(m *Message, e *Event) {
	if m.Place == Parked && m.Counted {
		if g.Spent == nil {
			g.Spent = map[Sequence]bool{}
		}
		g.Spent[m.Sequence] = true
	}
	g.move(m, Nowhere, e)
}

func (g *Group) deactivate(m *Message) {
	if g.active == m {
		g.active, m.Active = nil, false
	}
}

func (g *Group) move(m *Message, to Place, e *Event) {
	switch m.Place {
	case Arrived:
		g.parking.arrived.remove(m)
	case Parked:
		g.parking.unpark(m)
	case Queued:
		g.queue.remove(m)
	case Ahead:
		g.ahead.remove(m)
	case Nowhere:
	}
	m.Place, m.Turn = to, e.Position
	g.stand(m)
	if g.parking != nil && g.parking.empty() {
		g.parking = nil
	}
	if g.LowestParked() == nil {
		g.Gap = nil
	}
}

// stand puts a message at the end of the line that its Place names.
func (g *Group) stand(m *Message) {
	if g.parking == nil && (m.Place == Arrived || m.Place == Parked) {
		g.parking = new(parking)
	}
	switch m.Place {
	case Arrived:
		g.parking.arrived.push(m)
	case Parked:
		g.parking.park(m)
	case Queued:
		g.queue.push(m)
	case Ahead:
		g.ahead.push(m)
	case Nowhere:
	}
}

// promote gives the group to the next message in line, and returns it if there was a change.
func (g *Group) promote(e *Event) *Message {
	next := g.ahead.first
	if next == nil {
		next = g.queue.first
	}
	if g.active != nil || next == nil || next.State != Pending {
		return nil
	}
	g.active, next.Active = next, true
	next.moveOn(e)
	return next
}
