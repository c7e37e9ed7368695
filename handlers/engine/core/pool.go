package core

import "millrace/domain"

// pool is a number of workers, and the lanes that share them.
type pool struct {
	name          string
	workers, busy int
	shared        bool // by more than one backend
	lanes         []*lane
	shares        map[*gate]*int
	served        uint64
}

// hasRoomFor keeps a hanging backend from taking a whole shared pool. A backend
// may hold three workers for each one that is free, and never the last: one
// that hangs ends up with three quarters, and any number leave some over.
func (p *pool) hasRoomFor(l *lane) bool {
	free, held := p.workers-p.busy, *l.share
	return !p.shared || held == 0 || (free > 1 && held < 3*free)
}

// backlog measures the outcomes that have not been committed.
type backlog struct{ jobs, bytes int }

// full bounds the memory that replies take while the log is slow, and the calls that a crash repeats.
func (b backlog) full() bool { return b.jobs >= 8192 || b.bytes >= 64<<20 }

func (c *Core) dispatch(now domain.Time) (jobs []*Job, wakeAt domain.Time) {
	if c.stopping || c.unrecorded.full() {
		return nil, 0
	}
	for _, p := range c.pools {
		for p.busy < p.workers {
			l, probe, retryAt := c.choose(p, now)
			if l == nil {
				wakeAt = domain.Sooner(wakeAt, retryAt)
				break
			}
			if job := c.start(l, probe, now); job != nil {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs, wakeAt
}

// choose picks the lane that gets the pool's next worker.
func (c *Core) choose(p *pool, now domain.Time) (best *lane, probe bool, retryAt domain.Time) {
	for _, l := range p.lanes {
		if !c.wantsWorker(l) {
			continue
		}
		if until := l.fillsUntil(); until > now {
			retryAt = domain.Sooner(retryAt, until)
			continue
		}
		answer := admission{open: true}
		if l.gate != nil {
			answer = l.gate.admit(c.state.Control.Backend(l.gate.health.Name), c.sharing(), now)
		}
		retryAt = domain.Sooner(retryAt, answer.retryAt)
		if answer.open && (best == nil || l.before(best)) && (!answer.probe || l == c.prober(l.gate, now)) {
			best, probe = l, answer.probe
		}
	}
	return best, probe, retryAt
}

// wantsWorker reports whether a lane has a call that its pool and its flow would let start.
func (c *Core) wantsWorker(l *lane) bool {
	return l.queued > 0 && l.pool.busy < l.pool.workers && l.pool.hasRoomFor(l) &&
		c.admits(l, l.head(c.suspect(l))) && c.state.Control.Flows[l.flow].Paused == 0
}

// prober picks the lane that probes a backend. It looks in every pool, or a bad
// message in the first would take each probe and keep the backend suspended.
func (c *Core) prober(g *gate, now domain.Time) (best *lane) {
	for _, p := range c.pools {
		for _, l := range p.lanes {
			if l.gate == g && c.wantsWorker(l) && l.fillsUntil() <= now && (best == nil || l.probesBefore(best)) {
				best = l
			}
		}
	}
	return best
}

// probesBefore prefers an untried message, and then the lane that has gone longer without probing.
func (l *lane) probesBefore(other *lane) bool {
	if untried := l.untried.first != nil; untried != (other.untried.first != nil) {
		return untried
	}
	return l.probedAt < other.probedAt
}

// before prefers the lane that holds fewer workers, so that slow work cannot
// crowd out fast work, and then the one that has waited longer for its turn.
func (l *lane) before(other *lane) bool {
	if l.busy != other.busy {
		return l.busy < other.busy
	}
	return l.servedAt < other.servedAt
}
