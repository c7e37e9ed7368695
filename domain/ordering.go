package domain

import "slices"

// DecideOrder is the resequencer: it parks, releases or calls late what has
// arrived in a group, and deals with windows and gaps that have fallen due.
func (s *State) DecideOrder(g *Group, now Time) []Event {
	if g.parking == nil {
		return nil
	}
	o := ordering{group: g, order: s.Order(g.Key.Flow), now: now}
	switch o.order.Mode {
	case OrderSequence:
		o.bySequence()
	case OrderWindow:
		o.byWindow()
	case OrderArrival:
		o.releaseAll()
	}
	return o.events
}

// OrderReady reports whether [State.DecideOrder] has work in a group now.
func (s *State) OrderReady(g *Group, now Time) bool {
	if g.parking == nil {
		return false
	}
	order := s.Order(g.Key.Flow)
	if g.parking.arrived.first != nil || order.Mode == OrderArrival {
		return true
	}
	if due := g.orderDue(order); due != 0 && due <= now {
		return true
	}
	lowest := g.LowestParked().Sequence
	return order.Mode == OrderSequence && (!lowest.IsInteger() || lowest.Compare(g.Awaited(order)) <= 0)
}

// OrderDue is when the passing of time will next give the resequencer work in a group, or never.
func (s *State) OrderDue(g *Group) Time {
	if g.LowestParked() == nil {
		return 0
	}
	return g.orderDue(s.Order(g.Key.Flow))
}

// A number has been missed since the oldest parked message came, for all of them sort after it.
func (g *Group) orderDue(order Order) Time {
	oldest := g.parking.parked.first.Since()
	switch {
	case order.Mode == OrderWindow:
		return oldest.Add(order.Window)
	case g.Gap != nil && order.OnGap == GapHold:
		return 0
	default:
		return max(oldest, g.ResetAt).Add(order.GapTimeout)
	}
}

// Awaited is the number that a group in sequence mode releases next.
func (r GroupRecord) Awaited(order Order) Sequence {
	if r.Next.IsInteger() {
		return r.Next
	}
	return SequenceOf(order.Start)
}

// inTurn reports whether the resequencer would take a value now without calling it late.
func (g *Group) inTurn(value Sequence, order Order) bool {
	switch {
	case value == "" || order.Mode == OrderArrival:
		return false
	case order.Mode == OrderWindow:
		return g.Next == "" || value.Compare(g.Next) >= 0
	default:
		return value.Compare(g.Awaited(order)) >= 0 && (g.parking == nil || g.parking.byValue[value] == nil)
	}
}

type ordering struct {
	group  *Group
	order  Order
	now    Time
	events []Event
}

func (o *ordering) emit(m *Message, data Data) {
	o.events = append(o.events, o.group.event(m.Number, data))
}

func (g *Group) event(number Number, data Data) Event {
	return Event{Message: number, Flow: g.Key.Flow, Group: g.Key.Name, Data: data}
}

func (o *ordering) late(m *Message, next Sequence) {
	// One that expired while parked is in the inbox already, and must not get a second entry.
	o.emit(m, &MessageLate{Next: next, Deliver: o.order.OnLate == LateDeliver || m.State == Failed})
}

func (o *ordering) bySequence() {
	g, parking := o.group, o.group.parking
	awaited := g.Awaited(o.order)
	if o.clearStrays(awaited) {
		return
	}
	fresh := map[Sequence]*Message{}
	var twins []*Message // they reuse a number, and must not overtake its first holder if that goes now
	for m := parking.arrived.first; m != nil; m = m.next {
		switch {
		case !m.Sequence.IsInteger():
			o.emit(m, &MessageReleased{})
		case m.Sequence.Compare(awaited) < 0:
			o.late(m, awaited)
		case !g.inTurn(m.Sequence, o.order) || fresh[m.Sequence] != nil:
			twins = append(twins, m)
		default:
			fresh[m.Sequence] = m
		}
	}
	next := o.releaseRun(awaited, fresh)
	for _, m := range twins {
		o.late(m, next)
	}
	lowest := g.LowestParked()
	overdue := lowest != nil && next == awaited && g.orderDue(o.order) != 0 && g.orderDue(o.order) <= o.now
	for m := parking.arrived.first; m != nil; m = m.next {
		if fresh[m.Sequence] == m {
			o.emit(m, &MessageParked{Awaiting: next})
			if lowest == nil || inSequence(m, lowest) < 0 {
				lowest = m
			}
		}
	}
	if overdue {
		gap := Gap{From: awaited, Before: lowest.Sequence}
		if o.order.OnGap == GapSkip {
			o.events = append(o.events, g.event(0, &GroupGapSkipped{Gap: gap}))
		} else {
			o.events = append(o.events, g.event(0, &GroupGapOpened{Gap: gap}))
		}
	}
}

// clearStrays deals with parked messages that counting will never reach: those
// passed by a reset or the increment, and those parked under another mode.
func (o *ordering) clearStrays(awaited Sequence) bool {
	strays := o.group.parking.lowest.front(nil, 0, func(m *Message) bool {
		twin := m.Sequence == awaited && o.group.parking.byValue[awaited] == nil
		return twin || !m.Sequence.IsInteger() || m.Sequence.Compare(awaited) < 0
	})
	slices.SortFunc(strays, inSequence)
	for _, m := range strays {
		o.late(m, awaited)
	}
	return len(strays) > 0
}

// releaseRun releases consecutive numbers from next on, taking them out of fresh, and returns the first one missing.
func (o *ordering) releaseRun(next Sequence, fresh map[Sequence]*Message) Sequence {
	holder := func(value Sequence) *Message {
		if m := fresh[value]; m != nil {
			return m
		}
		return o.group.parking.byValue[value]
	}
	for m := holder(next); m != nil; m = holder(next) {
		delete(fresh, next)
		released := &MessageReleased{}
		for next = next.Plus(o.order.Increment); o.group.Spent[next] && holder(next) == nil; next = next.Plus(o.order.Increment) {
			released.Passed = append(released.Passed, next)
		}
		released.Next = next
		o.emit(m, released)
	}
	return next
}

func (o *ordering) byWindow() {
	g, parking := o.group, o.group.parking
	var limit *Message // the due message that sorts last
	for m := parking.parked.first; m != nil && m.Since().Add(o.order.Window) <= o.now; m = m.next {
		if limit == nil || inSequence(m, limit) > 0 {
			limit = m
		}
	}
	within := func(m *Message) bool { return limit != nil && inSequence(m, limit) <= 0 }
	due := parking.lowest.front(nil, 0, within)
	for m := parking.arrived.first; m != nil; m = m.next {
		switch {
		case !g.inTurn(m.Sequence, o.order):
			o.late(m, g.Next)
		case within(m):
			due = append(due, m)
		default:
			o.emit(m, &MessageParked{})
		}
	}
	slices.SortFunc(due, inSequence)
	for _, m := range due {
		if g.inTurn(m.Sequence, o.order) {
			o.emit(m, &MessageReleased{Next: m.Sequence})
		} else {
			o.late(m, g.Next)
		}
	}
}

// releaseAll empties the parking of a flow that is no longer resequenced.
func (o *ordering) releaseAll() {
	all := slices.Clone(o.group.parking.lowest)
	for m := o.group.parking.arrived.first; m != nil; m = m.next {
		all = append(all, m)
	}
	slices.SortFunc(all, inSequence)
	for _, m := range all {
		o.emit(m, &MessageReleased{})
	}
}
