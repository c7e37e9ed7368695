package domain

// GroupAction is something that a person asks of one group.
type GroupAction interface {
	decide(g *Group, order Order, reason Reasoned) (Data, error)
}

// Skip passes every missing number below the lowest parked one.
type Skip struct{}

// Pause stops a group's calls.
type Pause struct{}

// Resume lets a paused group go on.
type Resume struct{}

// Reset sets the sequence value that a group expects.
type Reset struct{ Next Sequence }

// DecideGroupAction answers an action on a group: with its event, or a [Refusal].
func (s *State) DecideGroupAction(g *Group, action GroupAction, by Actor) ([]Event, error) {
	if s.Control.Flows[g.Key.Flow] == nil {
		return nil, refuse("flow %s is no longer configured", g.Key.Flow)
	}
	data, err := action.decide(g, s.Order(g.Key.Flow), Reasoned{by.Reason})
	if err != nil {
		return nil, err
	}
	e := g.event(0, data)
	e.Actor = by.Name
	return []Event{e}, nil
}

// Missing returns the numbers that a group in sequence mode is waiting for, if any.
func (g *Group) Missing(order Order) (Gap, bool) {
	lowest := g.LowestParked()
	if order.Mode != OrderSequence || lowest == nil {
		return Gap{}, false
	}
	gap := Gap{From: g.Awaited(order), Before: lowest.Sequence}
	return gap, gap.From.Compare(gap.Before) < 0
}

func (Skip) decide(g *Group, order Order, reason Reasoned) (Data, error) {
	gap, missing := g.Missing(order)
	if !missing {
		return nil, refuse("group %s is not waiting for a missing number, so there is nothing to skip", g.Key.Name)
	}
	return &GroupGapSkipped{Reasoned: reason, Gap: gap}, nil
}

func (Pause) decide(g *Group, _ Order, reason Reasoned) (Data, error) {
	if g.PausedAt != 0 {
		return nil, refuse("group %s is already paused", g.Key.Name)
	}
	return &GroupPaused{reason}, nil
}

func (Resume) decide(g *Group, _ Order, reason Reasoned) (Data, error) {
	if g.PausedAt == 0 {
		return nil, refuse("group %s is not paused", g.Key.Name)
	}
	return &GroupResumed{reason}, nil
}

func (a Reset) decide(g *Group, order Order, reason Reasoned) (Data, error) {
	switch {
	case order.Mode == OrderArrival:
		return nil, refuse("flow %s runs in order of arrival, so there is no sequence to reset", g.Key.Flow)
	case order.Mode == OrderSequence && !a.Next.IsInteger():
		return nil, Unclear("next must be an integer, because the flow's order is a sequence")
	}
	return &GroupReset{Reasoned: reason, Next: a.Next}, nil
}
