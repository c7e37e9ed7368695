package core

import (
	"cmp"
	"slices"

	"millrace/domain"
)

// reserve is the tail of a lane: the fresh messages without a group of one version of a flow, as bare
// numbers. Only those near the head get a runner, so a backlog of them takes no more memory than one in groups.
type reserve struct {
	plan   *domain.Plan
	lane   *lane      // that the last of them joined
	places []reserved // by number
	count  int        // of the places that are not left
	seated int        // how many have come from here and still queue in the lane
}

type reserved struct {
	number domain.Number
	since  domain.Time // zero until the next advance
	left   bool
}

// enlist queues a message in its reserve, and reports whether that is the place for it.
func (c *Core) enlist(m *domain.Message) bool {
	if !m.Fresh() || c.runners[m.Key()] != nil || c.isLeaving(m.Key()) {
		return false
	}
	plan := c.state.PlanOf(m)
	i := slices.IndexFunc(c.reserves, func(v *reserve) bool { return v.plan == plan })
	if i < 0 {
		i, c.reserves = len(c.reserves), append(c.reserves, &reserve{plan: plan})
	}
	v := c.reserves[i]
	v.places, v.count = append(v.places, reserved{number: m.Number}), v.count+1
	if v.count > c.Lookahead {
		c.state.Doze(m)
	}
	return true
}

// placeOf finds a message in the reserves. Both results are nil if it is in none.
func (c *Core) placeOf(number domain.Number) (*reserve, *reserved) {
	for _, v := range c.reserves {
		i, found := slices.BinarySearchFunc(v.places, number, func(p reserved, n domain.Number) int { return cmp.Compare(p.number, n) })
		if found && !v.places[i].left {
			return v, &v.places[i]
		}
	}
	return nil, nil
}

// discharge takes a message out of turn, for an action or a deadline.
func (c *Core) discharge(number domain.Number) {
	if v, place := c.placeOf(number); v != nil {
		place.left, v.count = true, v.count-1
	}
}

// callUp gives each lane more of its reserve than its pool could take at once.
func (c *Core) callUp(now domain.Time) {
	for _, v := range c.reserves {
		for i := len(v.places) - 1; i >= 0 && v.places[i].since == 0; i-- {
			v.places[i].since = now
		}
		for len(v.places) > 0 && (v.seated == 0 || v.seated <= c.Lookahead+v.lane.pool.workers*max(v.lane.batch.Size, 1)) && c.seatFirst(v, now) {
			v.places = v.places[1:]
		}
	}
	c.reserves = slices.DeleteFunc(c.reserves, func(v *reserve) bool { return len(v.places) == 0 && v.seated == 0 })
}

// seatFirst reports false if the whole reserve must wait for a reload.
func (c *Core) seatFirst(v *reserve, now domain.Time) bool {
	first := v.places[0]
	if first.left {
		return true
	}
	m := c.state.Message(first.number)
	if c.absentBackend(m) != "" {
		return false
	}
	r := &runner{group: c.state.GroupOf(m)}
	c.runners[m.Key()] = r
	v.count--
	if c.review(r, now); r.lane != nil {
		r.queuedAt, r.from, v.lane = first.since, v, r.lane
		v.seated++
	}
	return true
}

// reserved counts the messages behind a lane's queues.
func (c *Core) reserved(l *lane) (count int) {
	for _, v := range c.reserves {
		if v.lane == l {
			count += v.count
		}
	}
	return count
}

// sortReserves must follow enlisting messages that have not just arrived.
func (c *Core) sortReserves() {
	for _, v := range c.reserves {
		v.places = slices.DeleteFunc(v.places, func(p reserved) bool { return p.left })
		slices.SortFunc(v.places, func(a, b reserved) int { return cmp.Compare(a.number, b.number) })
		for i := range v.places { // the next advance would see only those at the end
			v.places[i].since = cmp.Or(v.places[i].since, c.clock)
		}
	}
}

// thinReserves drops the messages of the shards that this core has given up, or is giving up.
func (c *Core) thinReserves() {
	for _, v := range c.reserves {
		v.places = slices.DeleteFunc(v.places, func(p reserved) bool {
			key := domain.GroupKey{Solo: p.number}
			return p.left || !c.holds(key) || c.isLeaving(key)
		})
		v.count = len(v.places)
	}
}
