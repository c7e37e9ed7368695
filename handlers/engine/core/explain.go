package core

import (
	"cmp"
	"fmt"

	"millrace/domain"
)

// WaitingFor says why a pending message has not ended.
func (c *Core) WaitingFor(m *domain.Message, now domain.Time) domain.Waiting {
	r := c.runners[m.Key()]
	if r != nil && r.calling(m) {
		item := r.items[0]
		detail := fmt.Sprintf("%s is calling backend %s", item.Describe(item.Plan), item.Backend())
		if item.Backend() == "" {
			detail = item.Describe(item.Plan) + " is choosing its backend"
		}
		return domain.Waiting{Reason: domain.WaitCall, Detail: detail, Since: item.startedAt}
	}
	if waiting, held := c.state.WaitingFor(m, now); held {
		return waiting
	}
	if !c.holds(m.Key()) || c.isLeaving(m.Key()) {
		return c.waitingElsewhere(m)
	}
	if absent := c.absentBackend(m); absent != "" {
		detail := fmt.Sprintf("backend %s is not in this node's configuration: give it the hub's newest, and reload it", absent)
		return domain.Waiting{Reason: domain.WaitBackend, Detail: detail, Since: m.Progress.Try.ReadyAt}
	}
	l, since := c.queueOf(m)
	if l == nil {
		return domain.Waiting{Reason: domain.WaitPool, Detail: "its next step is being recorded", Since: m.Progress.Try.ReadyAt}
	}
	reason, detail := c.obstacle(l, now)
	if detail == "" {
		detail = fmt.Sprintf("step %s waits for a worker of pool %s, where %d of %d are busy", l.step, l.pool.name, l.pool.busy, l.pool.workers)
		if l.pool.busy < l.pool.workers && !l.pool.hasRoomFor(l) {
			detail += " and the rest are kept for other backends"
		}
	}
	return domain.Waiting{Reason: reason, Detail: detail, Since: since}
}

// queueOf is the lane in which an active message waits, or nil, and since when.
func (c *Core) queueOf(m *domain.Message) (*lane, domain.Time) {
	if r := c.runners[m.Key()]; r != nil {
		return r.lane, r.queuedAt
	}
	if v, place := c.placeOf(m.Number); v != nil {
		return v.lane, cmp.Or(place.since, m.AcceptedAt)
	}
	return nil, 0
}

// obstacle says what holds a lane back. The detail is empty if it is only the want of a worker.
func (c *Core) obstacle(l *lane, now domain.Time) (reason domain.WaitReason, detail string) {
	switch {
	case c.state.Control.Flows[l.flow].Paused != 0:
		return domain.WaitPaused, fmt.Sprintf("flow %s is paused", l.flow)
	case l.limit.full(c.sharing()):
		return domain.WaitPool, fmt.Sprintf("flow %s is running its max_groups of %d", l.flow, l.limit.max)
	case l.restsUntil > now:
		return domain.WaitBackend, l.restsFor
	case l.gate == nil:
		return domain.WaitPool, ""
	}
	name := l.gate.health.Name
	switch backend := c.state.Control.Backend(name); {
	case backend.State != domain.BackendActive:
		return domain.WaitBackend, fmt.Sprintf("backend %s is %s", name, backend.State)
	case !l.gate.admit(backend, c.sharing(), now).open:
		return domain.WaitBackend, fmt.Sprintf("backend %s %s", name, l.gate.whyShut(c.sharing(), now))
	case !l.hasRoomForChunks(l.head(false)):
		return domain.WaitPool, fmt.Sprintf("step %s is calling the chunks of earlier documents, %d MiB at a time", l.step, chunkedBytes>>20)
	case l.fillsUntil() > now:
		return domain.WaitPool, fmt.Sprintf("step %s waits for its batch to fill", l.step)
	default:
		return domain.WaitPool, ""
	}
}

// whyShut says what keeps an active backend from being called.
func (g *gate) whyShut(sharing bool, now domain.Time) string {
	switch {
	case g.calls.full(sharing):
		return fmt.Sprintf("is at its max_calls of %d", g.MaxCalls)
	case now < g.nextCall || (sharing && g.Interval > 0 && g.turns.next(now) != now):
		return fmt.Sprintf("is at its rate of one call in %s", g.Interval)
	case g.reports > 0:
		return "has just failed"
	default:
		return "is being eased back in after an outage"
	}
}
