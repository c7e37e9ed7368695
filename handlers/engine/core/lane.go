package core

import "millrace/domain"

// laneKey names the calls that wait for the same things.
type laneKey struct {
	flow, step string
	undo       bool
	batched    *domain.Plan // only messages under the same steps can share a call
	pool       *pool
	gate       *gate // nil for preparing a step, which needs no backend
}

// lane queues the groups whose next call is one step of one flow.
type lane struct {
	laneKey
	batch domain.Batch
	times struct{ wait, work timing }
	limit *allowance
	share *int // the pool's workers that its backend holds
	// Those whose call has failed before wait apart, so that a probe can prefer an untried message.
	untried, tried queue
	queued, busy   int
	boarded        int    // messages since [Core.upcoming] last looked
	chunked        int    // see chunkedBytes
	servedAt       uint64 // the pool's count of jobs when this lane last got one
	probedAt       domain.Time
	restsUntil     domain.Time // see [Core.Postponed]
	restsFor       string
}

// seat is a runner's place in a lane.
type seat struct {
	lane           *lane
	queue          *queue
	previous, next *runner
	queuedAt       domain.Time
	from           *reserve
	announced      bool
}

type queue struct{ first, last *runner }

func (c *Core) laneFor(r *runner, target domain.Target) *lane {
	m := r.group.Active()
	step := &c.state.PlanOf(m).Steps[target.Index]
	key := laneKey{flow: r.group.Key.Flow, step: step.Name, undo: target.Undo, pool: c.poolFor(r.group.Key.Flow, step), gate: r.gate}
	switch {
	case target.Undo || target.Chunk > 0:
	case r.gate == nil || step.Parallel > 0 || (step.Conditional && r.wanted != wanted(m, target)):
		key.gate = nil
	case step.Batch.Size > 0:
		key.batched = c.state.PlanOf(m)
	}
	l := c.lanes[key]
	if l == nil {
		if key.pool.shares[key.gate] == nil {
			key.pool.shares[key.gate] = new(int)
		}
		l = &lane{laneKey: key, limit: c.flow(key.flow), share: key.pool.shares[key.gate]}
		if key.batched != nil {
			l.batch = step.Batch
		}
		c.lanes[key], key.pool.lanes = l, append(key.pool.lanes, l)
	}
	return l
}

func wanted(m *domain.Message, target domain.Target) wantedStep {
	return wantedStep{number: m.Number, index: int32(target.Index), run: int32(m.Progress.Run)}
}

// join queues a runner, which keeps its place if it has one here.
func (l *lane) join(r *runner, target domain.Target, now domain.Time) {
	if r.lane == l {
		return
	}
	r.leaveLane()
	q := &l.untried
	if r.group.Active().Progress.TryOf(target).FailedAt != 0 {
		q = &l.tried
	}
	r.seat = seat{lane: l, queue: q, previous: q.last, queuedAt: now}
	if q.last == nil {
		q.first = r
	} else {
		q.last.next = r
	}
	q.last = r
	l.queued++
}

func (r *runner) leaveLane() {
	if r.lane == nil {
		return
	}
	if r.previous == nil {
		r.queue.first = r.next
	} else {
		r.previous.next = r.next
	}
	if r.next == nil {
		r.queue.last = r.previous
	} else {
		r.next.previous = r.previous
	}
	if r.lane.queued--; r.from != nil {
		r.from.seated--
	}
	r.seat = seat{}
}

// head is who goes next: a message that has begun its chunks, or whoever has waited
// longest or, while the backend is suspect, a message that has not failed there.
func (l *lane) head(suspect bool) *runner {
	untried, tried := l.untried.first, l.tried.first
	if tried == nil || (untried != nil && (suspect || untried.chunking != nil || untried.queuedAt <= tried.queuedAt)) {
		return untried
	}
	return tried
}

// queuedSince is when the runner that has waited longest joined, or never.
func (l *lane) queuedSince() (since domain.Time) {
	for _, r := range [...]*runner{l.untried.first, l.tried.first} {
		for ; r != nil; r = r.next {
			if since = domain.Sooner(since, r.queuedAt); r.chunking == nil {
				break
			}
		}
	}
	return since
}

// admits reports whether a runner may have a call out, under max_groups and chunkedBytes.
func (c *Core) admits(l *lane, r *runner) bool {
	return (r.out > 0 || !l.limit.full(c.sharing())) && l.hasRoomForChunks(r)
}

// fillsUntil is how long a lane that is not empty waits for a fuller batch or rests, or never.
func (l *lane) fillsUntil() domain.Time {
	if l.queued >= l.batch.Size || l.tried.first != nil {
		return l.restsUntil
	}
	return max(l.restsUntil, l.untried.first.queuedAt.Add(l.batch.Wait))
}

// bringUp moves a runner to the head of its queue.
func (r *runner) bringUp() {
	seat := r.seat
	r.leaveLane()
	seat.previous, seat.next, seat.from = nil, seat.queue.first, nil
	if r.seat = seat; seat.next == nil {
		seat.queue.last = r
	} else {
		seat.next.previous = r
	}
	seat.queue.first = r
	seat.lane.queued++
}
