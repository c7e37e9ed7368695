// Package core decides which of the calls that the domain asks for are made
// when: it holds the pools, the backends' gates and the timers. Like the
// domain it has no I/O, clock or goroutine, so a simulator can drive it.
//
// Its user repeats one cycle: [Core.Decide], commit those events, apply them
// and tell [Core.Applied] of each, then [Core.Committed]; or [Core.Refuse] if the
// log would not take them. After that and any other input,
// [Core.Advance] says what to do. It is not for concurrent use.
package core

import (
	"cmp"
	"slices"

	"millrace/domain"
)

// Core is the part of the engine that a restart forgets and derives again.
type Core struct {
	// Lookahead is how near the head of its queue a message must be for its turn to be prepared. Further back it may lie dormant.
	Lookahead int

	state      *domain.State
	newBreaker func(backend string, failures int) domain.Breaker
	workers    map[string]int // as configured, by pool
	configured bool
	stopping   bool
	lacking    bool // some backend is absent
	company    bool // the hub has other nodes
	tenancy

	runners map[domain.GroupKey]*runner
	gates   map[string]*gate
	pools   []*pool // by name, so that a run can be repeated
	lanes   map[laneKey]*lane
	flows   map[string]*allowance

	reserves []*reserve

	touched   []*runner // their next call must be looked at again
	undecided []*runner // they may need a decision
	control   []*controlRequest
	round     round

	clock     domain.Time // at the last advance
	timers    timeline[*runner]
	deadlines timeline[domain.Number]

	running    int // jobs out with workers
	unrecorded backlog
}

// runner is the volatile side of one group that has work.
type runner struct {
	group    *domain.Group
	items    []*Item // out with a worker, or back and not yet committed; several only for chunks
	requests []*groupRequest
	expired  []domain.Number
	wanted   wantedStep
	chunking *chunking
	timerAt  domain.Time

	seat
	gate       *gate // the backend that its next call is for
	out        int32 // items out with a worker
	batchLimit int32 // the largest batch that it may join since one failed; zero for any

	deciding, isTouched, isUndecided bool
	gone                             bool // its shard has been given up
}

// wantedStep is a conditional step whose condition has been found true.
type wantedStep struct {
	number     domain.Number
	index, run int32
}

// New derives a core from a state, for the node of an epoch. It makes no call until it is configured.
func New(state *domain.State, epoch domain.Epoch, newBreaker func(backend string, failures int) domain.Breaker) *Core {
	c := &Core{
		Lookahead: 512, state: state, newBreaker: newBreaker, tenancy: tenancy{epoch: epoch},
		runners: map[domain.GroupKey]*runner{}, gates: map[string]*gate{},
		lanes: map[laneKey]*lane{}, flows: map[string]*allowance{},
	}
	c.readShards()
	return c
}

// Applied takes note of an event that the state has just folded, and of the group that it changed, if any.
func (c *Core) Applied(e *domain.Event, g *domain.Group) {
	switch data := e.Data.(type) {
	case *domain.ShardsTaken:
		if data.Epoch == c.epoch {
			c.readShards()
		} else {
			c.lose(data.Shards)
		}
	case *domain.ShardsReleased:
		if data.Epoch == c.epoch {
			c.readShards()
		}
	}
	if g != nil && (!c.configured || !c.holds(g.Key)) {
		c.overhear(e, g)
		return
	}
	if !c.configured {
		return
	}
	switch data := e.Data.(type) {
	case *domain.BackendResumed:
		if gate := c.gates[data.Backend]; gate != nil {
			c.reopen(gate, e.Time)
		}
	case *domain.PoolResized, *domain.FlowTuned:
		c.applyLimits()
		if tuned, ok := data.(*domain.FlowTuned); ok && tuned.Window != nil {
			c.touchAll()
		}
	case *domain.MessageAccepted, *domain.MessageRetried, *domain.StepResolved:
		c.watchDeadline(c.state.Message(e.Message))
	}
	if _, arrives := e.Data.(*domain.MessageAccepted); arrives && g.Active() != nil && c.enlist(g.Active()) {
		return
	}
	if g != nil {
		c.touch(c.runner(g))
	}
}

// overhear takes an event of a group that this core does not run. From another
// node's call it learns that a backend works, which tells a bad message here from an outage.
func (c *Core) overhear(e *domain.Event, g *domain.Group) {
	if succeeded, ok := e.Data.(*domain.StepSucceeded); ok && c.configured {
		m := c.state.Message(e.Message)
		c.gates[m.BackendOf(c.state.PlanOf(m), domain.Target{Index: succeeded.Index})].health.ServedElsewhere(succeeded.Started)
	} else if g.Active() != nil && !c.InUse(g.Key) {
		c.state.Doze(g.Active())
	}
}

func (c *Core) runner(g *domain.Group) *runner {
	r := c.runners[g.Key]
	if r == nil {
		r = new(runner)
		c.runners[g.Key] = r
		c.discharge(g.Key.Solo)
	}
	r.group = g // a group of one is made anew when its message is cancelled
	return r
}

// InUse reports whether the core holds on to a group.
func (c *Core) InUse(key domain.GroupKey) bool { return c.runners[key] != nil }

func (c *Core) touch(r *runner) {
	if !r.isTouched {
		r.isTouched, c.touched = true, append(c.touched, r)
	}
}

func (c *Core) askDecision(r *runner) {
	if !r.isUndecided {
		r.isUndecided, c.undecided = true, append(c.undecided, r)
	}
}

func (c *Core) watchDeadline(m *domain.Message) {
	if deadline := c.state.Deadline(m); deadline != 0 {
		c.deadlines.add(deadline, m.Number)
	}
}

// touchAll looks at every unfinished message again.
func (c *Core) touchAll() {
	c.deadlines = nil
	c.touchShards(func(shard int) bool { return c.held[shard] })
}

// touchShards looks at the unfinished messages of some shards, oldest first.
func (c *Core) touchShards(chosen func(shard int) bool) {
	var messages []*domain.Message
	for m := range c.state.Messages() {
		if chosen(m.Key().Shard()) {
			messages = append(messages, m)
		}
	}
	slices.SortFunc(messages, func(a, b *domain.Message) int { return cmp.Compare(a.Number, b.Number) })
	messages = slices.DeleteFunc(messages, func(m *domain.Message) bool {
		c.watchDeadline(m)
		v, _ := c.placeOf(m.Number)
		return v != nil
	})
	for _, m := range messages {
		if !c.enlist(m) {
			c.touch(c.runner(c.state.GroupOf(m)))
		}
	}
	if len(messages) > 0 {
		c.sortReserves()
	}
}

// Next is what the core wants done.
type Next struct {
	Jobs     []*Job
	Upcoming []domain.Number // messages whose documents will soon be needed
	Decide   bool            // [Core.Decide] may have events
	WakeAt   domain.Time     // when to call [Core.Advance] again, at the latest; or never
}

// Advance brings the core up to now, and hands out the jobs that can start.
func (c *Core) Advance(now domain.Time) Next {
	var next Next
	if c.configured {
		c.followClock(now)
		c.fireTimers(now)
		for _, r := range c.touched {
			if r.isTouched = false; !r.gone {
				c.review(r, now)
			}
		}
		clear(c.touched)
		c.touched = c.touched[:0]
		c.callUp(now)
		next.Jobs, next.WakeAt = c.dispatch(now)
		for _, job := range next.Jobs {
			next.Upcoming = c.upcoming(next.Upcoming, job.lane)
		}
		next.WakeAt = domain.Sooner(next.WakeAt, domain.Sooner(c.timers.next(), c.deadlines.next()))
	}
	next.Decide = len(c.undecided) > 0 || len(c.control) > 0
	return next
}

func (c *Core) fireTimers(now domain.Time) {
	for at, r := range c.timers.due(now) {
		if r.timerAt == at {
			r.timerAt = 0
			c.touch(r)
		}
	}
	for _, number := range c.deadlines.due(now) {
		if m := c.state.Message(number); m != nil && m.State == domain.Pending && c.holds(m.Key()) {
			r := c.runner(c.state.GroupOf(m))
			r.expired = append(r.expired, number)
			c.askDecision(r)
		}
	}
}

// review works out what a group needs now: a decision, a place in a lane, a timer, or nothing.
func (c *Core) review(r *runner, now domain.Time) {
	g := r.group
	wakeAt := c.state.OrderDue(g)
	if len(r.requests) > 0 || len(r.expired) > 0 || c.state.OrderReady(g, now) {
		c.askDecision(r)
		wakeAt = 0
	}
	need, needsCall := c.state.NextCall(g, r.running())
	if r.gate = nil; needsCall {
		r.gate = c.gates[g.Active().BackendOf(c.state.PlanOf(g.Active()), need.Target)] // none while it is still to be chosen
	}
	switch {
	case !needsCall && g.Active() != nil && len(r.items) == 0 && !r.deciding:
		r.leaveLane()
		c.askDecision(r)
	case !needsCall || need.Busy || r.deciding || g.PausedAt != 0 || c.absentBackend(g.Active()) != "" || c.isLeaving(g.Key):
		r.leaveLane()
	case need.Due > now:
		r.leaveLane()
		wakeAt = domain.Sooner(wakeAt, need.Due)
	default:
		c.laneFor(r, need.Target).join(r, need.Target, now)
	}
	r.reviewChunks()
	switch {
	case g.Pending() == 0 && g.LowestParked() == nil && len(r.items) == 0 && !r.deciding && !r.isUndecided:
		r.timerAt = 0
		delete(c.runners, g.Key)
	case wakeAt != 0 && (r.timerAt == 0 || wakeAt < r.timerAt):
		r.timerAt = wakeAt
		c.timers.add(wakeAt, r)
	}
}

// Stop ends the handing out of jobs. Outcomes are still decided.
func (c *Core) Stop() { c.stopping = true }

// Drained reports whether every job has come back and been committed.
func (c *Core) Drained() bool { return c.running == 0 && c.unrecorded.jobs == 0 }
