package core

import "millrace/domain"

// Job is a call out with a worker, which must bring it back through
// [Core.Finished] or, for a condition that holds, [Core.Wanted].
type Job struct {
	domain.Call
	// Condition asks only whether the step is wanted, which needs no backend.
	Condition bool

	runner    *runner
	lane      *lane
	spell     int
	startedAt domain.Time
	announce  func()
	result    *domain.Result
	verdict   domain.Verdict
}

// Destination says where a job's call went, so that a wrong address can be recognised.
type Destination struct {
	Address domain.Address
	Where   string // the same, for people
}

// start gives a worker to the head of a lane, unless its message has just expired.
func (c *Core) start(l *lane, probe bool, now domain.Time) *Job {
	r := l.head(probe || (l.gate != nil && l.gate.ramp > 0 && l.gate.ramp < l.pool.workers))
	r.leaveLane()
	target, _ := c.state.NextTarget(r.group)
	job := &Job{Call: c.state.CallFor(r.group, target), Condition: l.gate == nil, runner: r, lane: l, startedAt: now}
	if job.Deadline != 0 && job.Deadline <= now {
		r.expired = append(r.expired, job.Message.Number)
		c.askDecision(r)
		return nil
	}
	r.job, job.Probe = job, probe
	if l.gate != nil {
		l.gate.enter(probe, now)
		job.spell = l.gate.spell
	}
	l.pool.served++
	l.servedAt = l.pool.served
	c.occupy(l, +1)
	return job
}

func (c *Core) occupy(l *lane, by int) {
	c.running += by
	l.busy += by
	l.pool.busy += by
	l.limit.running += by
	*l.share += by
}

// Announce has a job's [domain.StepStarted] committed, and then calls committed.
func (c *Core) Announce(job *Job, committed func()) {
	job.announce = committed
	c.askDecision(job.runner)
}

// Wanted brings back a condition that holds. The step's call now waits for its backend.
func (c *Core) Wanted(job *Job) {
	r := job.runner
	c.occupy(job.lane, -1)
	r.job, r.wanted = nil, wanted(job.Message, job.Target)
	c.touch(r)
}

// Finished brings back a job with its result. The worker is free at once; the
// group goes on when the outcome is committed.
func (c *Core) Finished(job *Job, result *domain.Result, to Destination, now domain.Time) {
	c.occupy(job.lane, -1)
	c.unrecorded.jobs++
	c.unrecorded.bytes += len(result.Body)
	job.result = result
	c.askDecision(job.runner)

	g := c.gates[job.Backend(job.Plan)]
	stale := job.spell != g.spell
	if !job.Condition {
		g.leave(job.Probe)
	}
	in := domain.Circumstances{Where: to.Where}
	in.Outage = stale || g.reports > 0 || c.state.Control.Backend(g.health.Name).State != domain.BackendActive
	unconfirmed := !job.Undo && to.Address != "" && !c.state.Control.Confirmed[to.Address]
	if unconfirmed && c.state.IsCurrent(&job.Call) {
		in.Unconfirmed = to.Address
	}
	var report *domain.Report
	job.verdict, report = g.health.Judge(&job.Call, result, in, now)
	if report != nil && !stale {
		g.reports++
		c.Control(*report, domain.Actor{}, func(error) { g.reports-- })
	}
	if unconfirmed && result.Class == domain.ClassOK && !result.Skipped {
		confirmed := domain.BackendConfirmed{Backend: g.health.Name, Step: job.Step().Name, Address: to.Address}
		c.Control(domain.Confirm{Flow: job.lane.flow, BackendConfirmed: confirmed}, domain.Actor{}, func(error) {})
	}
}
