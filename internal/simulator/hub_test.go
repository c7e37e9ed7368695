package simulator

import (
	"slices"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

const (
	commitTime    = 20 * time.Millisecond
	maxIdleRounds = 20
)

// hub is one life of the process. It drives the core as the engine and its appender do.
type hub struct {
	*world
	epoch domain.Epoch
	state *domain.State
	core  *core.Core
	setup *setup // nil until it is configured
	tasks []*task

	waiting, appending []submission
	committing         bool
	idleRounds         int
	timerAt            domain.Time

	configuring, reviving, stopping bool
	doomed                          bool // it crashes at its next decision
}

// breaker trips after some failures in a row.
type breaker struct{ limit, failures int }

func (b *breaker) Record(served bool) bool {
	if b.failures++; served {
		b.failures = 0
	}
	return !served && b.failures%b.limit == 0
}

// boot starts a hub. Previous is the state in which the last one ended, if there was one.
func (w *world) boot(s *setup, crashed bool, previous *domain.State) {
	state := domain.NewState()
	if previous != nil {
		state = w.checkRecovery(previous)
	}
	taken := &domain.ShardsTaken{Node: "hub", Epoch: domain.Epoch(len(w.log.events) + 1), Crashed: crashed}
	for shard := domain.ControlShard; shard < domain.Shards; shard++ {
		taken.Shards = append(taken.Shards, shard)
	}
	w.log.commit([]domain.Event{{Data: taken}})
	for i := int(state.Position); i < len(w.log.events); i++ {
		w.snapshot.fold(state, &w.log.events[i])
	}
	w.hub = &hub{world: w, state: state, epoch: taken.Epoch}
	w.hub.core = core.New(state, taken.Epoch, func(_ string, failures int) domain.Breaker { return &breaker{limit: failures} })
	w.hub.core.Lookahead = 1
	w.hub.reload(s)
	w.hub.later(w.upTo(10*time.Second), w.hub.rebalance)
}

// rebalance gives up shards as if to a node that joins, and then takes them again.
func (h *hub) rebalance() {
	h.core.Limit(int(h.upTo(domain.Shards*time.Millisecond) / time.Millisecond))
	h.later(h.upTo(time.Second), func() {
		h.core.Release(false, func(error) {})
		h.advance()
		h.later(h.upTo(time.Second), func() {
			h.core.Limit(domain.Shards)
			h.core.Control(domain.TakeShards{Node: "hub", Epoch: h.epoch, Quota: domain.Shards}, domain.Actor{}, func(error) {})
			h.advance()
		})
	})
	h.advance()
}

// open reports whether the hub takes requests.
func (h *hub) open() bool { return h != nil && h.setup != nil && !h.stopping }

// later does something after a while, unless the process has ended by then.
func (h *hub) later(d time.Duration, do func()) {
	h.after(d, func() {
		if h.hub == h {
			do()
		}
	})
}

// advance does what the core asks for. It follows every input.
func (h *hub) advance() core.Next {
	next := h.core.Advance(h.now)
	if next.WakeAt != 0 && next.WakeAt <= h.now {
		h.fail("the core asks to be woken at a time that has passed")
	}
	if at := next.WakeAt; at != 0 && (h.timerAt == 0 || at < h.timerAt) {
		h.timerAt = at
		h.later(at.Sub(h.now), func() {
			if h.timerAt == at {
				h.timerAt = 0
				h.advance()
			}
		})
	}
	for _, job := range next.Jobs {
		h.work(job)
	}
	if next.Decide {
		h.wakeAppender()
	}
	if h.stopping && h.core.Drained() {
		h.later(0, func() { h.exit(false) })
	}
	return next
}

func (h *hub) wakeAppender() {
	if !h.committing {
		h.committing = true
		h.later(h.upTo(time.Millisecond), h.append)
	}
}

// append is one round of the appender. Other inputs may come between any two of its parts.
func (h *hub) append() {
	events := h.core.Decide(h.now)
	dies := h.doomed && len(events) > 0
	if len(events) > 0 && h.chance(0.05) { // another node has changed the hub
		h.later(h.upTo(commitTime), func() {
			h.core.Refuse()
			h.committing = false
			h.advance()
			h.wakeAppender()
		})
		return
	}
	h.appending, h.waiting = h.waiting, nil
	var arrivals []domain.Event
	for _, s := range h.appending {
		arrivals = append(arrivals, s.event)
	}
	if h.chance(0.5) { // they came through another node, whose append got in first
		events = append(arrivals, events...)
	} else {
		events = append(events, arrivals...)
	}
	if len(events) == 0 {
		if h.idleRounds++; h.idleRounds > maxIdleRounds {
			h.fail("the core keeps asking to decide, and decides nothing")
		}
		h.committing = false
		if !h.advance().Decide {
			h.idleRounds = 0
		}
		return
	}
	h.idleRounds = 0
	h.advance()
	h.later(h.upTo(commitTime), func() {
		if dies && h.chance(0.5) {
			h.sights[sightLostDecision] = true
			h.exit(true)
			return
		}
		h.log.commit(events)
		if dies {
			h.sights[sightUnheardDecision] = true
			h.exit(true)
			return
		}
		h.publish(events)
	})
}

func (h *hub) publish(events []domain.Event) {
	for i := range events {
		h.core.Applied(&events[i], h.snapshot.fold(h.state, &events[i]))
	}
	h.unsent, h.appending = h.unsent-len(h.appending), nil
	h.later(h.upTo(time.Millisecond), func() {
		h.core.Committed()
		h.committing = false
		if h.advance(); len(h.waiting) > 0 {
			h.wakeAppender()
		}
	})
}

func (h *hub) reload(s *setup) {
	if h.configuring || len(h.waiting)+len(h.appending) > 0 {
		return
	}
	h.configuring = true
	h.core.Control(domain.Configure{Config: s.applied}, domain.Actor{Name: "operator"}, func(err error) {
		if h.configuring = false; err != nil {
			h.sights[sightRefusedReload] = true
			return
		}
		h.setup = s
		h.core.Configure(s.settings)
	})
	h.advance()
}

// flush writes the snapshot, and forgets the groups at rest.
func (h *hub) flush() {
	h.note("snapshot at %d", h.state.Position)
	h.snapshot.write(h.state)
	for key := range h.snapshot.groups {
		if !h.core.InUse(key) {
			h.state.Release(key)
		}
	}
}

func (h *hub) crashSoon() {
	h.doomed = true
	h.later(h.upTo(time.Second), func() { h.exit(true) })
}

func (h *hub) stopGracefully() {
	h.note("the hub is told to stop")
	h.stopping, h.sights[sightGracefulStop] = true, true
	h.core.Stop()
	h.later(h.upTo(callTimeout), func() {
		for _, t := range slices.Clone(h.tasks) {
			t.cut()
		}
	})
	h.advance()
}

func (h *hub) exit(crashed bool) {
	h.note("the hub ends; crashed: %t", crashed)
	if 0 < h.snapshot.position && h.snapshot.position < h.state.Position {
		h.sights[sightStaleSnapshot] = true
	}
	h.hub = nil
	for _, s := range slices.Concat(h.appending, h.waiting) {
		h.unsent--
		h.post(s.document, h.upTo(time.Second))
	}
	h.after(h.upTo(2*time.Second), func() { h.boot(h.witness.setup, crashed, h.state) })
}

// checkExplanations asks why each pending message waits.
func (h *hub) checkExplanations() {
	for _, s := range h.witness.stories {
		if m := h.state.Message(s.number); m != nil && m.State == domain.Pending {
			if waiting := h.core.WaitingFor(m, h.now); waiting.Reason == "" || waiting.Detail == "" || waiting.Since < epoch || waiting.Since > h.now {
				h.fail("message %d is pending, and its explanation is %+v", m.Number, waiting)
			}
		}
	}
}

// checkIdle looks for leaks once all work has ended.
func (h *hub) checkIdle() {
	for _, pool := range h.core.Pools(h.now) {
		if pool.Busy != 0 || pool.Queued != 0 {
			h.fail("all work has ended, but pool %s has %d busy and %d queued", pool.Name, pool.Busy, pool.Queued)
		}
	}
	for key := range h.witness.lines {
		if h.core.InUse(key) || !h.core.Drained() {
			h.fail("all work has ended, but the core still holds a group or a job")
		}
	}
}
