package core

import (
	"cmp"
	"slices"

	"millrace/domain"
)

// One round of decisions takes no further group once it holds this much.
const (
	roundEvents = 8192
	roundBytes  = 16 << 20
)

// round is the decisions that are on their way to the log.
type round struct {
	events  []domain.Event
	runners []*runner // those with an event in it
	follow  []func()  // once it is committed
	undo    []func()  // last first, if it is refused
}

func (r *round) end() {
	clear(r.events)
	clear(r.runners)
	clear(r.follow)
	clear(r.undo)
	r.events, r.runners, r.follow, r.undo = r.events[:0], r.runners[:0], r.follow[:0], r.undo[:0]
}

// Decide returns the events that the committed state calls for. Everything
// that it returned before must have been applied, and [Core.Committed] called, which takes the slice back.
func (c *Core) Decide(now domain.Time) []domain.Event {
	events, alone := c.decideControl(now)
	if alone || !c.configured {
		return events
	}
	c.sortUndecided()
	taken, bytes := 0, 0
	events = append(c.round.events, events...)
	for ; taken < len(c.undecided) && len(events) < roundEvents && bytes < roundBytes; taken++ {
		r := c.undecided[taken]
		if r.isUndecided = false; r.gone {
			continue
		}
		for _, item := range r.items {
			if item.result != nil {
				bytes += len(item.result.Body)
			}
		}
		before := len(events)
		if events = c.decideGroup(events, r, now); len(events) == before {
			c.touch(r) // otherwise applying the events will
		} else {
			c.round.runners = append(c.round.runners, r)
		}
	}
	c.undecided, c.round.events = slices.Delete(c.undecided, 0, taken), events
	return events
}

// sortUndecided puts the events of neighbouring messages together, which the log indexes as one. Sorting
// more than a round takes would keep the newest waiting.
func (c *Core) sortUndecided() {
	if len(c.undecided) > roundEvents/2 || c.unrecorded.bytes >= roundBytes {
		return
	}
	active := func(r *runner) domain.Number {
		if m := r.group.Active(); m != nil {
			return m.Number
		}
		return 0
	}
	slices.SortFunc(c.undecided, func(a, b *runner) int { return cmp.Compare(active(a), active(b)) })
}

// Committed says that the events of the last [Core.Decide] have been applied.
func (c *Core) Committed() {
	for _, r := range c.round.runners {
		if !r.deciding {
			continue
		}
		r.deciding = false
		r.items = slices.DeleteFunc(r.items, func(item *Item) bool {
			if item.recorded {
				c.unrecorded.jobs--
				c.unrecorded.bytes -= len(item.result.Body)
			}
			return item.recorded
		})
		c.touch(r)
	}
	for _, follow := range c.round.follow {
		follow()
	}
	c.round.end()
}

// Refuse says that the log did not take the events of the last [Core.Decide], because
// another node had changed what they rest on. Everything in them is decided again.
func (c *Core) Refuse() {
	for _, undo := range slices.Backward(c.round.undo) {
		undo()
	}
	for _, r := range c.round.runners {
		r.deciding = false
		for _, item := range r.items {
			item.recorded = false
		}
		c.askDecision(r)
		c.touch(r)
	}
	c.round.end()
}

// decideControl answers hub-wide actions up to the first that has events.
func (c *Core) decideControl(now domain.Time) (events []domain.Event, alone bool) {
	for len(c.control) > 0 {
		request := c.control[0]
		c.control = c.control[1:]
		events, err := request.decide(now)
		if len(events) == 0 {
			request.done(err)
			continue
		}
		c.round.follow = append(c.round.follow, func() { request.done(nil) })
		c.round.undo = append(c.round.undo, func() { c.control = slices.Insert(c.control, 0, request) })
		return events, request.alone
	}
	return nil, false
}

// decideGroup adds one decision for a group. Calls and the resequencer touch
// different messages, so they can share it; an action or a deadline may touch
// any, and goes alone.
func (c *Core) decideGroup(events []domain.Event, r *runner, now domain.Time) []domain.Event {
	before := len(events)
	events = c.decideCalls(events, r, now)
	alone := len(events) == before
	if alone {
		events = append(events, c.decideRequests(r, now)...)
	}
	if len(events) == before {
		events = append(events, c.decideProgress(r, now)...)
	}
	if len(events) > before {
		r.deciding = true
		if r.leaveLane(); alone {
			return events
		}
	}
	return append(events, c.state.DecideOrder(r.group, now)...)
}

// decideCalls records the calls that are about to be made, and those that have come back.
func (c *Core) decideCalls(events []domain.Event, r *runner, now domain.Time) []domain.Event {
	var back [1]domain.Outcome
	outcomes := back[:0]
	for _, item := range r.items {
		switch {
		case item.announce != nil:
			events = append(events, domain.DecideStart(&item.Call))
			announce := item.announce
			c.round.follow, item.announce = append(c.round.follow, announce), nil
			c.round.undo = append(c.round.undo, func() { item.announce = announce })
		case item.result != nil:
			item.recorded = true
			outcomes = append(outcomes, domain.Outcome{Call: &item.Call, Result: item.result, Verdict: item.verdict})
		}
	}
	if len(outcomes) == 0 {
		return events
	}
	return c.state.DecideOutcomes(events, r.group, outcomes, len(outcomes) < len(r.items), now)
}

// decideProgress moves on the messages that need no call: those past their deadline, and a stalled active one.
func (c *Core) decideProgress(r *runner, now domain.Time) (events []domain.Event) {
	if _, needsCall := c.state.NextCall(r.group, nil); !needsCall && r.group.Active() != nil {
		r.expired = append(r.expired, r.group.Active().Number)
	}
	slices.Sort(r.expired)
	var later []domain.Number
	for _, number := range slices.Compact(r.expired) {
		switch m := c.state.Message(number); {
		case m == nil || m.State != domain.Pending:
		case r.calling(m): // the call is cut off at the deadline, and its outcome settles the message
		case m.Place == domain.Arrived:
			later = append(later, number)
		default:
			events = append(events, c.state.DecideProgress(m, now)...)
		}
	}
	if expired := r.expired; len(events) > 0 {
		c.round.undo = append(c.round.undo, func() { r.expired = append(r.expired, expired...) })
	}
	r.expired = later
	return events
}
