package core

import (
	"slices"

	"millrace/domain"
)

// batchBytes bounds the documents that share one call.
const batchBytes = 4 << 20

// Job is one worker's task: a call for one message or, in a batch, for several.
// The worker must bring it back through [Core.Finished], [Core.Refused], [Core.Wanted] or [Core.Postponed].
type Job struct {
	Items []*Item
	// Prepare asks only whether the step is wanted, where it goes and how it is split, which needs no backend.
	Prepare bool

	lane  *lane
	spell int
}

// Item is one message's part in a job.
type Item struct {
	domain.Call

	runner    *runner
	startedAt domain.Time
	announce  func()
	result    *domain.Result
	verdict   domain.Verdict
	recorded  bool // its outcome is on its way to the log
}

// Lead is the job's first item, whose step and backend all the others share.
func (j *Job) Lead() *Item { return j.Items[0] }

// Backend names the backend that the job's step calls. A job that is to choose one calls none, and travels with the first's.
func (j *Job) Backend() string {
	if name := j.Lead().Backend(); name != "" {
		return name
	}
	return j.Lead().Step().Among[0]
}

// start gives a worker to the head of a lane. It returns nil if that message has just expired.
func (c *Core) start(l *lane, probe bool, now domain.Time) *Job {
	job := &Job{Prepare: l.gate == nil, lane: l}
	suspect := c.suspect(l)
	size, bytes := max(l.batch.Size, 1), 0
	if probe {
		size, l.probedAt = 1, now
	}
	for r := l.head(suspect); r != nil && len(job.Items) < size && bytes < batchBytes && c.admits(l, r); r = l.head(suspect) {
		if r.batchLimit > 0 {
			if size = min(size, int(r.batchLimit)); len(job.Items) >= size {
				break
			}
		}
		if item := c.board(l, r, now); item != nil {
			job.Items, bytes = append(job.Items, item), bytes+int(item.Message.Bytes)
		}
	}
	if len(job.Items) == 0 {
		return nil
	}
	job.Lead().Probe = probe
	if l.gate != nil {
		l.gate.enter(probe, now)
		job.spell = l.gate.spell
	}
	l.pool.served++
	l.servedAt = l.pool.served
	c.occupy(l, +1)
	return job
}

// board takes a runner out of its lane, and describes its call.
func (c *Core) board(l *lane, r *runner, now domain.Time) *Item {
	waited := now.Sub(r.queuedAt)
	r.leaveLane()
	need, _ := c.state.NextCall(r.group, r.running())
	item := &Item{Call: c.state.CallFor(r.group, need.Target), runner: r, startedAt: now}
	if item.Deadline != 0 && item.Deadline <= now {
		if len(r.items) == 0 { // otherwise the outcome of its last chunk settles the message
			r.expired = append(r.expired, item.Message.Number)
			c.askDecision(r)
		}
		return nil
	}
	l.times.wait.add(waited, now)
	l.boarded++
	if r.out++; r.out == 1 {
		l.limit.running++
	}
	r.items = append(r.items, item)
	if item.Chunk > 0 {
		r.beginChunks(l)
		c.review(r, now) // its next chunk may go too
	}
	return item
}

func (r *runner) running() (targets []domain.Target) {
	for _, item := range r.items {
		targets = append(targets, item.Target)
	}
	return targets
}

func (c *Core) occupy(l *lane, by int) {
	c.running += by
	l.busy += by
	l.pool.busy += by
	*l.share += by
}

// release frees a job's worker.
func (c *Core) release(job *Job, now domain.Time) {
	l := job.lane
	c.occupy(l, -1)
	if l.gate != nil {
		l.gate.leave(job.Lead().Probe)
	}
	for _, item := range job.Items {
		l.times.work.add(now.Sub(item.startedAt), now)
		if item.runner.out--; item.runner.out == 0 {
			l.limit.running--
		}
	}
}

// Announced reports whether any of the job's items must be announced before its call.
func (j *Job) Announced() bool {
	return slices.ContainsFunc(j.Items, func(item *Item) bool { return item.Announced() })
}

// Announce has a [domain.StepStarted] committed for each item that needs one, and then calls committed.
func (c *Core) Announce(job *Job, committed func()) {
	left := 0
	for _, item := range job.Items {
		if !item.Announced() {
			continue
		}
		left++
		item.announce = func() {
			if left--; left == 0 {
				committed()
			}
		}
		c.askDecision(item.runner)
	}
}

// Wanted brings back a condition that holds. The step's call now waits for its backend.
func (c *Core) Wanted(job *Job, now domain.Time) {
	c.release(job, now)
	item := job.Lead()
	item.runner.items, item.runner.wanted = nil, wanted(item.Message, item.Target)
	c.touch(item.runner)
}
