package core

import (
	"fmt"

	"millrace/domain"
)

// WaitingFor says why a pending message has not ended.
func (c *Core) WaitingFor(m *domain.Message, now domain.Time) domain.Waiting {
	r := c.runners[m.Key()]
	if r != nil && r.calling(m) {
		job := r.job
		detail := fmt.Sprintf("%s is calling backend %s", job.Describe(job.Plan), job.Backend(job.Plan))
		return domain.Waiting{Reason: domain.WaitCall, Detail: detail, Since: job.startedAt}
	}
	if waiting, held := c.state.WaitingFor(m, now); held {
		return waiting
	}
	if r == nil || r.lane == nil {
		return domain.Waiting{Reason: domain.WaitPool, Detail: "its next step is being recorded", Since: m.Progress.Try.ReadyAt}
	}
	l := r.lane
	waiting := domain.Waiting{Reason: domain.WaitPool, Since: r.queuedAt}
	switch {
	case l.limit.full():
		waiting.Detail = fmt.Sprintf("flow %s is running its max_groups of %d", l.flow, l.limit.max)
	case l.gate != nil && !l.gate.admit(c.state.Control.Backend(l.gate.health.Name), now).open:
		waiting.Reason = domain.WaitBackend
		waiting.Detail = fmt.Sprintf("backend %s is at its max_calls or its rate, or is being eased back in after an outage", l.gate.health.Name)
	default:
		waiting.Detail = fmt.Sprintf("step %s waits for a worker of pool %s, where %d of %d are busy", l.step, l.pool.name, l.pool.busy, l.pool.workers)
	}
	return waiting
}
