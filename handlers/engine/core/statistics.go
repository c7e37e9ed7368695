package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"millrace/domain"
)

// noticeableWait is the shortest wait for a worker that is worth a diagnosis.
const noticeableWait = 100 * time.Millisecond

// PoolStatistics says where a pool's time goes.
type PoolStatistics struct {
	Name                  string
	Workers, Busy, Queued int
	Steps                 []*StepStatistics
	Diagnosis             string // empty when nothing waits long
}

// StepStatistics is one step's use of a pool, its condition and compensation included.
type StepStatistics struct {
	Flow, Step   string
	Queued, Busy int
	Oldest       time.Duration // how long the head of its queue has waited
	Wait, Work   Timing

	heldBy string // what other than the pool holds it back, if anything
}

func (s *StepStatistics) delay() time.Duration { return max(s.Oldest, s.Wait.Recent.Mean()) }

// Pools describes every configured pool, by name.
func (c *Core) Pools(now domain.Time) []PoolStatistics {
	var pools []PoolStatistics
	for _, p := range c.pools {
		if p.workers == 0 {
			continue
		}
		stats := PoolStatistics{Name: p.name, Workers: p.workers, Busy: p.busy}
		for _, l := range p.lanes {
			if c.state.Control.Flows[l.flow] != nil {
				c.describe(stats.step(l), l, now)
				stats.Queued += l.queued + c.reserved(l)
			}
		}
		slices.SortFunc(stats.Steps, func(a, b *StepStatistics) int {
			return cmp.Or(cmp.Compare(a.Flow, b.Flow), cmp.Compare(a.Step, b.Step))
		})
		stats.Diagnosis = stats.diagnose()
		pools = append(pools, stats)
	}
	return pools
}

func (p *PoolStatistics) step(l *lane) *StepStatistics {
	for _, step := range p.Steps {
		if step.Flow == l.flow && step.Step == l.step {
			return step
		}
	}
	p.Steps = append(p.Steps, &StepStatistics{Flow: l.flow, Step: l.step})
	return p.Steps[len(p.Steps)-1]
}

func (c *Core) describe(step *StepStatistics, l *lane, now domain.Time) {
	step.Queued, step.Busy = step.Queued+l.queued+c.reserved(l), step.Busy+l.busy
	step.Wait.include(&l.times.wait, now)
	step.Work.include(&l.times.work, now)
	if l.queued > 0 {
		step.Oldest = max(step.Oldest, now.Sub(l.queuedSince()))
		_, detail := c.obstacle(l, now)
		step.heldBy = cmp.Or(step.heldBy, detail)
	}
}

// diagnose names the wait that is easiest to mend: quick work stuck behind slow work, or else the longest.
func (p *PoolStatistics) diagnose() string {
	var hog, longest, victim *StepStatistics
	for _, step := range p.Steps {
		if hog == nil || cmp.Or(cmp.Compare(step.Busy, hog.Busy), cmp.Compare(step.Work.Recent.Sum, hog.Work.Recent.Sum)) > 0 {
			hog = step
		}
	}
	for _, step := range p.Steps {
		if step.delay() < noticeableWait {
			continue
		}
		if longest == nil || step.delay() > longest.delay() {
			longest = step
		}
		slower := hog.Work.Recent.Count == 0 || hog.Work.Recent.Mean() > 2*step.Work.Recent.Mean()
		if step != hog && step.heldBy == "" && slower && (victim == nil || step.delay() > victim.delay()) {
			victim = step
		}
	}
	switch {
	case victim != nil:
		waiter, holder := victim.Flow, hog.Flow
		if waiter == holder {
			waiter, holder = fmt.Sprintf("step %s of %s", victim.Step, victim.Flow), "step "+hog.Step
		}
		return fmt.Sprintf("%s waits %s behind %s in pool %s: give %s its own pool", waiter, roughly(victim.delay()), holder, p.Name, holder)
	case longest == nil:
		return ""
	case longest.heldBy != "":
		return fmt.Sprintf("%s waits %s, but not for a worker: %s", longest.Flow, roughly(longest.delay()), longest.heldBy)
	case longest.Queued == 0:
		return ""
	default:
		return fmt.Sprintf("%s waits %s for one of the %d workers of pool %s: add workers, if the backend can take more calls at once",
			longest.Flow, roughly(longest.delay()), p.Workers, p.Name)
	}
}

func roughly(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}
