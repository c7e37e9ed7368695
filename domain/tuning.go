package domain

// Order returns the resequencer's settings in force for a flow.
func (s *State) Order(flow string) Order {
	order := s.Current(flow).Order
	if window := s.Control.Flows[flow].Window; window != nil {
		order.Window = *window
	}
	return order
}

// MaxGroups returns how many of a flow's groups may run at once; zero is any number.
func (s *State) MaxGroups(flow string) int {
	if limit := s.Control.Flows[flow].MaxGroups; limit != nil {
		return *limit
	}
	return s.Current(flow).MaxGroups
}

// tuned reports whether anything overrides the configuration.
func (c *Control) tuned() bool {
	for _, flow := range c.Flows {
		if flow.Tuning != (Tuning{}) {
			return true
		}
	}
	return len(c.Workers) > 0
}

// TuneFlow overrides a flow's settings until the configuration is next loaded.
type TuneFlow struct {
	Flow string
	Tuning
}

func (a TuneFlow) decide(s *State, by Actor, _ Time) ([]Event, error) {
	switch {
	case s.Control.Flows[a.Flow] == nil:
		return nil, refuse("flow %s is no longer configured", a.Flow)
	case a.Window != nil && s.Order(a.Flow).Mode != OrderWindow:
		return nil, refuse("flow %s is not ordered by a window, so it has none to change", a.Flow)
	default:
		return []Event{{Flow: a.Flow, Data: &FlowTuned{Reasoned{by.Reason}, a.Tuning}}}, nil
	}
}

// ResizePool overrides a pool's workers until the configuration is next loaded.
type ResizePool struct {
	Pool    string
	Workers int
}

func (a ResizePool) decide(_ *State, by Actor, _ Time) ([]Event, error) {
	return only(&PoolResized{Reasoned{by.Reason}, a.Pool, a.Workers})
}
