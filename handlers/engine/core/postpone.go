package core

import (
	"slices"

	"millrace/domain"
)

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
