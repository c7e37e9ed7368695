package core

import (
	"slices"

	"millrace/domain"
)

// Destination says where a job's call went, so that a wrong address can be recognised.
type Destination struct {
	Address domain.Address
	Where   string // the same, for people
}

// Finished brings back a job with a result for each item. The worker is free
// at once; each group goes on when its outcome is committed.
func (c *Core) Finished(job *Job, results []*domain.Result, to Destination, now domain.Time) {
	c.release(job, now)
	for i, item := range job.Items {
		if results[i].Class == domain.ClassOK {
			item.runner.batchLimit = 0
		}
		c.settle(item, results[i], c.judge(job, item, results[i], to, now))
	}
}

// Refused brings back a batch of several whose call failed as a whole. Nobody
// knows yet whose fault that is, so it counts once against the backend, costs
// no message an attempt, and they go again in batches half the size. An item
// with a result of its own took no part in the call.
func (c *Core) Refused(job *Job, whole *domain.Result, own []*domain.Result, to Destination, now domain.Time) {
	c.release(job, now)
	shared := c.judge(job, job.Lead(), whole, to, now)
	if shared.Class == domain.ClassFail {
		shared.Class = domain.ClassRetry
	}
	for i, item := range job.Items {
		if own[i] != nil {
			c.settle(item, own[i], c.judge(job, item, own[i], to, now))
			continue
		}
		item.runner.batchLimit = int32(len(job.Items)+1) / 2
		c.settle(item, whole, domain.Verdict{Class: shared.Class, Attempt: item.Try().Attempts, Due: shared.Due})
	}
}

func (c *Core) settle(item *Item, result *domain.Result, verdict domain.Verdict) {
	item.result, item.verdict = result, verdict
	c.unrecorded.jobs++
	c.unrecorded.bytes += len(result.Body)
	c.askDecision(item.runner)
}

// judge decides what a result means, and passes on what it showed about the backend.
func (c *Core) judge(job *Job, item *Item, result *domain.Result, to Destination, now domain.Time) domain.Verdict {
	g := c.gates[job.Backend()]
	stale := job.spell != g.spell
	in := domain.Circumstances{Where: to.Where}
	in.Outage = stale || g.reports > 0 || c.state.Control.Backend(g.health.Name).State != domain.BackendActive
	unconfirmed := !item.Undo && to.Address != "" && !c.state.Control.Confirmed[to.Address]
	if unconfirmed && c.state.IsCurrent(&item.Call) {
		in.Unconfirmed = to.Address
	}
	verdict, report := g.health.Judge(&item.Call, result, in, now)
	if report != nil && !stale {
		g.reports++
		c.Control(*report, domain.Actor{}, func(error) { g.reports-- })
	}
	if unconfirmed && result.Class == domain.ClassOK {
		confirmed := domain.BackendConfirmed{Backend: g.health.Name, Step: item.Step().Name, Address: to.Address}
		c.Control(domain.Confirm{Flow: job.lane.flow, BackendConfirmed: confirmed}, domain.Actor{}, func(error) {})
	}
	return verdict
}

// Postponed brings back a job that could not be worked out for want of something outside the hub, such as a lookup.
// Nothing is recorded and nothing is spent: its messages queue again, and their lane rests until a time.
func (c *Core) Postponed(job *Job, why string, until, now domain.Time) {
	c.release(job, now)
	job.lane.restsUntil, job.lane.restsFor = until, why
	for _, item := range job.Items {
		r := item.runner
		r.items = slices.DeleteFunc(r.items, func(other *Item) bool { return other == item })
		c.touch(r)
	}
}
