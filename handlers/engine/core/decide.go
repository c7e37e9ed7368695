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
	for ; taken < len(c.undecided) && len(events) < roundEvents && bytes < roundBytes; taken++ {
		r := c.undecided[taken]
		r.isUndecided = false
		if r.job != nil && r.job.result != nil {
			bytes += len(r.job.result.Body)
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

// decideGroup adds one decision for a group. A call's outcome and the
// resequencer touch different messages, so they can share it; an action or a
// deadline may touch any, and goes alone.
func (c *Core) decideGroup(events []domain.Event, r *runner, now domain.Time) []domain.Event {
	job := r.job
	switch {
	case job != nil && job.result != nil:
		events = append(events, c.state.DecideOutcome(r.group, &job.Call, job.result, job.verdict, now)...)
		c.inFlight = append(c.inFlight, func() {
			c.unrecorded.jobs--
			c.unrecorded.bytes -= len(job.result.Body)
			r.job = nil
			c.touch(r)
		})
	case job != nil && job.announce != nil:
		events = append(events, domain.DecideStart(&job.Call))
		c.inFlight, job.announce = append(c.inFlight, job.announce), nil
	default:
		decided := c.decideRequests(r, now)
		if len(decided) == 0 {
			decided = c.decideProgress(r, now)
		}
		if len(decided) > 0 {
			r.deciding = true
			r.leaveLane()
			c.inFlight = append(c.inFlight, func() {
				r.deciding = false
				c.touch(r)
			})
			return append(events, decided...)
		}
	}
	return append(events, c.state.DecideOrder(r.group, now)...)
}

// decideProgress moves on the messages that need no call: those past their deadline, and a stalled active one.
func (c *Core) decideProgress(r *runner, now domain.Time) (events []domain.Event) {
	if _, needsCall := c.state.NextTarget(r.group); !needsCall && r.group.Active() != nil {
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
