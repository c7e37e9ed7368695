package simulator

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"

	"millrace/domain"
)

// arrival is a message as the model of the resequencer sees it.
type arrival struct {
	number domain.Number
	value  int64
	at     domain.Time
}

// orderModel is the promised order for one group, taking one message at a time.
type orderModel struct {
	domain.Order
	floor          int64     // the lowest value that is not late
	parked         []arrival // in order of arrival
	released, late []arrival // with the time of that verdict
	gap            bool
}

func (m *orderModel) arrive(a arrival) {
	taken := slices.ContainsFunc(m.parked, func(p arrival) bool { return p.value == a.value })
	switch {
	case m.Mode == domain.OrderArrival:
		m.released = append(m.released, a)
	case a.value < m.floor || (taken && m.Mode == domain.OrderSequence):
		m.late = append(m.late, a)
	default:
		m.parked = append(m.parked, a)
		m.count(a.at)
	}
}

// lowest is the first to have arrived among those with the lowest value.
func (m *orderModel) lowest() arrival {
	return slices.MinFunc(m.parked, func(a, b arrival) int { return cmp.Compare(a.value, b.value) })
}

func (m *orderModel) releaseLowest(now domain.Time) arrival {
	a := m.lowest()
	m.parked = slices.DeleteFunc(m.parked, func(p arrival) bool { return p == a })
	m.released, m.floor = append(m.released, arrival{a.number, a.value, now}), a.value+m.Increment
	return a
}

func (m *orderModel) count(now domain.Time) {
	for m.Mode == domain.OrderSequence && len(m.parked) > 0 && m.lowest().value == m.floor {
		m.releaseLowest(now)
	}
}

func (m *orderModel) tick(now domain.Time) {
	for m.gap = false; len(m.parked) > 0 && now.Sub(m.parked[0].at) >= m.Window+m.GapTimeout; {
		switch {
		case m.Mode == domain.OrderWindow:
			m.releaseLowest(now)
		case m.OnGap == domain.GapSkip:
			m.floor = m.lowest().value
			m.count(now)
		default:
			m.gap = true
			return
		}
	}
}

// resequencing drives the domain alone, a second at a time, so that the model can be exact about time.
type resequencing struct {
	*world
	state  *domain.State
	values map[domain.Number]int64
}

func (r *resequencing) commit(events ...domain.Event) {
	r.log.commit(events)
	for i := range events {
		r.snapshot.fold(r.state, &events[i])
	}
	if r.chance(0.1) {
		r.snapshot.write(r.state)
	}
	if r.chance(0.05) {
		replayed := domain.NewState()
		for i := range r.log.events {
			_, err := replayed.Apply(&r.log.events[i])
			r.must(err)
		}
		r.state = r.checkRecovery(replayed)
	}
}

func (r *resequencing) accept(key domain.GroupKey, model *orderModel) {
	value := model.Start + max(model.Increment, 1)*(r.Int64N(7)-1)
	accepted := &domain.MessageAccepted{Arrival: domain.Arrival{Version: 1}}
	if model.Mode != domain.OrderArrival {
		accepted.Sequence = domain.SequenceOf(value)
	}
	number := domain.Number(r.state.Position + 1)
	r.values[number] = value
	model.arrive(arrival{number, value, r.now})
	r.commit(domain.Event{Flow: key.Flow, Group: key.Name, ID: strconv.Itoa(int(number)), Data: accepted, Body: r.file(document{}).body})
}

func (r *resequencing) compare(key domain.GroupKey, model *orderModel) {
	var released, late []arrival
	for _, e := range r.log.events {
		if e.Group != key.Name {
			continue
		}
		a := arrival{e.Message, r.values[e.Message], e.Time}
		switch data := e.Data.(type) {
		case *domain.MessageAccepted:
			if data.Sequence == "" {
				released = append(released, a)
			}
		case *domain.MessageReleased:
			released = append(released, a)
			if model.OnLate == domain.LateDeliver && slices.ContainsFunc(late, func(l arrival) bool { return l.value == a.value && l.at == a.at && l.number > a.number }) {
				r.fail("message %d is overtaken by a later one that reuses its number", a.number)
			}
		case *domain.MessageLate:
			if late = append(late, a); data.Deliver != (model.OnLate == domain.LateDeliver) {
				r.fail("late message %d does not follow on_late: %s", a.number, model.OnLate)
			}
		}
	}
	slices.SortFunc(late, func(a, b arrival) int { return cmp.Compare(a.number, b.number) })
	if !slices.Equal(released, model.released) || !slices.Equal(late, model.late) {
		r.fail("released %v and late %v, want %v and %v", released, late, model.released, model.late)
	}
}

func (r *resequencing) play(order domain.Order) {
	plan := &domain.Plan{Order: order, OnFailure: domain.FailureHold, Steps: []domain.PlanStep{{Name: "a", Backend: "erp"}}}
	r.commit(domain.Event{Data: r.newSetup(map[string]*domain.Plan{"orders": plan}).applied})
	keys := []domain.GroupKey{{Flow: "orders", Name: "x"}, {Flow: "orders", Name: "y"}}
	models := []*orderModel{{Order: order, floor: order.Start}, {Order: order, floor: order.Start}}
	if order.Mode == domain.OrderWindow {
		models[0].floor, models[1].floor = order.Start-1, order.Start-1
	}
	for second := range 12 {
		r.pass(time.Second)
		for i, key := range keys {
			for n := pick(r.world, 0, 0, 1, 1, 3); n > 0 && second < 8; n-- {
				r.accept(key, models[i])
			}
			for r.snapshot.fetch(r.state, key); r.state.OrderReady(r.state.Group(key), r.now); r.snapshot.fetch(r.state, key) {
				events := r.state.DecideOrder(r.state.Group(key), r.now)
				if len(events) == 0 {
					r.fail("the resequencer is ready, and decides nothing")
				}
				r.commit(events...)
			}
			if models[i].tick(r.now); models[i].gap != (r.state.Group(key).Gap != nil) {
				r.fail("second %d: group %s should have an open gap: %t", second, key.Name, models[i].gap)
			}
		}
	}
	for i, key := range keys {
		r.compare(key, models[i])
	}
}

func TestAnyArrivalOrderGivesThePromisedRelease(t *testing.T) {
	for name, order := range map[string]domain.Order{
		"arrival":          {Mode: domain.OrderArrival},
		"window":           {Mode: domain.OrderWindow, Start: 8, Window: 3 * time.Second, OnLate: domain.LateInbox},
		"sequence holding": {Mode: domain.OrderSequence, Start: 1, Increment: 1, GapTimeout: 2 * time.Second, OnGap: domain.GapHold, OnLate: domain.LateDeliver},
		"sequence in tens": {Mode: domain.OrderSequence, Start: 80, Increment: 10, GapTimeout: 3 * time.Second, OnGap: domain.GapSkip, OnLate: domain.LateInbox},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := 1; seed <= 100; seed++ {
				r := &resequencing{world: newWorld(seed, false), state: domain.NewState(), values: map[domain.Number]int64{}}
				if err := caught(func() { r.play(order) }); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		})
	}
}
