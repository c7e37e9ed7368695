package core

import (
	"slices"

	"millrace/domain"
)

// One round of decisions takes no further group once it holds this much.
const (
	roundEvents = 8192
	roundBytes  = 16 << 20
)

// Decide returns the events that the committed state calls for. Everything
// that it returned before must have been applied, and [Core.Committed] called.
func (c *Core) Decide(now domain.Time) []domain.Event {
	events, alone := c.decideControl(now)
	if alone || !c.configured {
		return events
	}
	taken, bytes := 0, 0
	events = slices.Grow(events, min(2*c.unrecorded.jobs, roundEvents))
	for ; taken < len(c.undecided) && len(events) < roundEvents && bytes < roundBytes; taken++ {
		r := c.undecided[taken]
		r.isUndecided = false
		for _, item := range r.items {
			if item.result != nil {
				bytes += len(item.result.Body)
			}
		}
		before := len(events)
		if events = c.decideGroup(events, r, now); len(events) == before {
			c.touch(r) // otherwise applying the events will
		}
	}
	c.undecided = slices.Delete(c.undecided, 0, taken)
	return events
}

// Committed says that the events of the last [Core.Decide] have been applied.
func (c *Core) Committed() {
	for _, r := range c.deciding {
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
	clear(c.deciding)
	c.deciding = c.deciding[:0]
	for _, follow := range c.inFlight {
		follow()
	}
	clear(c.inFlight)
	c.inFlight = c.inFlight[:0]
}

// decideControl answers hub-wide actions up to the first that has events. A new
// configuration is committed alone, since it changes what other decisions may assume.
func (c *Core) decideControl(now domain.Time) (events []domain.Event, alone bool) {
	for len(c.control) > 0 {
		request := c.control[0]
		c.control = c.control[1:]
		events, err := c.state.DecideControl(request.action, request.by, now)
		if len(events) == 0 {
			request.done(err)
			continue
		}
		c.inFlight = append(c.inFlight, func() { request.done(nil) })
		_, alone = request.action.(domain.Configure)
		return events, alone
	}
	return nil, false
}

// decideGroup adds one decision for a group. Calls and the resequencer touch
// different messages, so they can share it; an action or a deadline may touch
// any, and goes alone.
func (c *Core) decideGroup(events []domain.Event, r *runner, now domain.Time) []domain.Event {
	decided := c.decideCalls(r, now)
	alone := len(decided) == 0
	if alone {
		decided = c.decideRequests(r, now)
	}
	if len(decided) == 0 {
		decided = c.decideProgress(r, now)
	}
	if len(decided) > 0 {
		r.deciding = true
		r.leaveLane()
		c.deciding = append(c.deciding, r)
	}
	if events = append(events, decided...); alone && len(decided) > 0 {
		return events
	}
	return append(events, c.state.DecideOrder(r.group, now)...)
}

// decideCalls records the calls that are about to be made, and those that have come back.
func (c *Core) decideCalls(r *runner, now domain.Time) (events []domain.Event) {
	var back [1]domain.Outcome
	outcomes := back[:0]
	for _, item := range r.items {
		switch {
		case item.announce != nil:
			events = append(events, domain.DecideStart(&item.Call))
			c.inFlight, item.announce = append(c.inFlight, item.announce), nil
		case item.result != nil:
			item.recorded = true
			outcomes = append(outcomes, domain.Outcome{Call: &item.Call, Result: item.result, Verdict: item.verdict})
		}
	}
	if len(outcomes) == 0 {
		return events
	}
	decided := c.state.DecideOutcomes(r.group, outcomes, len(outcomes) < len(r.items), now)
	if events == nil {
		return decided
	}
	return append(events, decided...)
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
	r.expired = later
	return events
}
