package domain

import (
	"cmp"
	"maps"
	"slices"
)

// storage is how the last snapshot holds a message.
type storage uint8

const (
	unstored storage = iota
	inBlock
	inRow
)

func (m *Message) storage() storage {
	switch {
	case m.State == Completed:
		return unstored
	case m.untouched():
		return inBlock
	default:
		return inRow
	}
}

// changeSet tracks what differs from the last snapshot.
type changeSet struct {
	messages        []*Message
	groups          []*Group
	plans           []PlanKey
	control, counts bool
}

func (c *changeSet) message(m *Message) {
	if !m.dirty {
		m.dirty, c.messages = true, append(c.messages, m)
	}
}

func (c *changeSet) group(g *Group) {
	if !g.dirty && g.Key.Solo == 0 {
		g.dirty, c.groups = true, append(c.groups, g)
	}
}

// GroupSummary is a group as the snapshot keeps it.
type GroupSummary struct {
	Key       GroupKey
	Record    GroupRecord
	AtRest    bool
	State     GroupState
	Pending   int
	BlockedBy Number
	Lowest    Number   // the parked message that sorts first
	Before    Sequence // its value
}

// Changes takes a snapshot from one position to a later one. It shares nothing mutable with the state.
type Changes struct {
	Position Position
	// Stale lists the messages whose stored rows go, and Messages the rows that
	// come. An untouched message is in a block instead, and a completed one nowhere, so
	// one that comes and goes between two snapshots is never written.
	Stale    []Number
	Messages []*Message
	Blocks   []Block // each replaces the stored one
	Groups   []GroupSummary
	Plans    map[PlanKey]*Plan
	Control  *Control          // nil if unchanged
	Counts   map[string]Counts // nil if unchanged
}

// TakeChanges returns what has changed since it was last called.
func (s *State) TakeChanges() *Changes {
	changes := &Changes{Position: s.Position, Plans: map[PlanKey]*Plan{}}
	blocks := map[BlockKey]bool{}
	for _, m := range s.changed.messages {
		was := m.stored
		m.dirty, m.stored = false, m.storage()
		if was == inRow {
			changes.Stale = append(changes.Stale, m.Number)
		}
		if m.stored == inRow {
			changes.Messages = append(changes.Messages, m.snapshotRecord())
		}
		if key := m.block(); (was == inBlock || m.stored == inBlock) && !blocks[key] {
			blocks[key], changes.Blocks = true, append(changes.Blocks, Block{BlockKey: key})
		}
	}
	for i, block := range changes.Blocks {
		changes.Blocks[i] = s.block(block.BlockKey)
	}
	for _, g := range s.changed.groups {
		// A group whose messages came and went between two snapshots is as it was.
		wasBlank := g.storedBlank
		if g.dirty, g.storedBlank = false, g.blank(); !wasBlank || !g.storedBlank {
			changes.Groups = append(changes.Groups, g.summarize())
		}
	}
	for _, key := range s.changed.plans {
		changes.Plans[key] = s.plans[key]
	}
	if s.changed.control {
		changes.Control = s.Control.clone()
	}
	if s.changed.counts {
		changes.Counts = make(map[string]Counts, len(s.counts))
		for flow, counts := range s.counts {
			changes.Counts[flow] = *counts
		}
	}
	s.changed = changeSet{}
	return changes
}

func (g *Group) blank() bool {
	return g.AtRest() && g.Next == "" && g.ResetAt == 0 && len(g.Spent) == 0
}

func (g *Group) summarize() GroupSummary {
	summary := GroupSummary{Key: g.Key, Record: g.GroupRecord, AtRest: g.AtRest(), State: g.State(), Pending: g.Pending()}
	summary.Record.Spent = maps.Clone(g.Spent)
	if holder := g.BlockedBy(); holder != nil {
		summary.BlockedBy = holder.Number
	}
	if lowest := g.LowestParked(); lowest != nil {
		summary.Lowest, summary.Before = lowest.Number, lowest.Sequence
	}
	return summary
}

// Restorer rebuilds a state from a snapshot: first its groups that are not at
// rest, then its unfinished messages, in any order.
type Restorer struct {
	state    *State
	messages []*Message
}

// Restore begins with the hub-wide part of a snapshot. Control is nil in an empty one.
func Restore(position Position, control *Control, plans map[PlanKey]*Plan, counts map[string]Counts) *Restorer {
	s := NewState()
	s.Position = position
	if control != nil {
		s.Control = *control.clone()
	}
	maps.Copy(s.plans, plans)
	for flow, stored := range counts {
		s.counts[flow] = &stored
	}
	return &Restorer{state: s}
}

// Group adds a group.
func (r *Restorer) Group(key GroupKey, record GroupRecord) { r.state.Adopt(key, record) }

// Message adds an unfinished message, and takes it over.
func (r *Restorer) Message(flow, group string, m *Message) {
	m.group = r.state.Adopt(KeyOf(&Event{Flow: flow, Group: group, Message: m.Number}), GroupRecord{})
	m.dirty, m.stored = false, inRow
	r.messages = append(r.messages, m)
}

// State lines the messages up and returns the result.
func (r *Restorer) State() *State {
	slices.SortFunc(r.messages, func(a, b *Message) int { return cmp.Compare(a.Turn, b.Turn) })
	var counted Counts // the snapshot has the flows' counts already
	for _, m := range r.messages {
		r.state.messages.put(m)
		m.group.stand(m)
		m.group.count(m, &counted, +1)
		if m.Active {
			m.group.active = m
		}
	}
	return r.state
}
