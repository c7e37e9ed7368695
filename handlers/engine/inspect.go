package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/internal/config"
)

// History is a message's events, and the record that they fold to.
type History struct {
	Events  []domain.Event // without bodies
	Message *domain.Message
	Flow    string
	Group   string
}

// History reads a message from the log, so it is always current.
func (e *Engine) History(ctx context.Context, number domain.Number) (*History, error) {
	events, err := e.lookups.History(ctx, number)
	if err != nil {
		return nil, err
	}
	if len(events) == 0 {
		return nil, ErrNoMessage
	}
	// What is in the log may not have been folded yet, and callers go on to ask the state.
	if err := e.feed.Await(ctx, events[len(events)-1].Position); err != nil {
		return nil, err
	}
	m, err := domain.Replay(events, nil)
	if err != nil {
		return nil, fmt.Errorf("replay message %d: %w", number, err)
	}
	return &History{Events: events, Message: m, Flow: events[0].Flow, Group: events[0].Group}, nil
}

// Version returns a version of a flow, both as the rules and as workers see it.
func (e *Engine) Version(key domain.PlanKey) (*domain.Plan, *config.Flow, error) {
	e.fold.Lock()
	plan := e.fold.State.Plan(key)
	e.fold.Unlock()
	flow, err := e.flows.Of(key.Flow, plan)
	return plan, flow, err
}

// WaitingFor says why a message has not ended. It reports false unless the message is pending.
func (e *Engine) WaitingFor(number domain.Number) (domain.Waiting, bool) {
	e.fold.Lock()
	defer e.fold.Unlock()
	m := e.fold.State.Message(number)
	if m == nil || m.State != domain.Pending {
		return domain.Waiting{}, false
	}
	return e.core.WaitingFor(m, e.lease.Now()), true
}

// Backend is a backend's state, and how many messages wait for it.
type Backend struct {
	Name string
	domain.Backend
	Waiting int
}

// Backends lists the configured backends by name, as of a position.
func (e *Engine) Backends() ([]Backend, domain.Position) {
	e.fold.Lock()
	defer e.fold.Unlock()
	state := e.fold.State
	var list []Backend
	for _, name := range slices.Sorted(maps.Keys(state.Control.Backends)) {
		list = append(list, Backend{Name: name, Backend: state.Control.Backend(name), Waiting: e.fold.Waiting(name)})
	}
	return list, state.Position
}

// Pools says where each pool's time goes, as of a position.
func (e *Engine) Pools() ([]core.PoolStatistics, domain.Position) {
	e.fold.Lock()
	defer e.fold.Unlock()
	return e.core.Pools(e.lease.Now()), e.fold.State.Position
}

// TunedConfig returns the configuration in force, with the changes that operators have made since it was loaded.
func (e *Engine) TunedConfig() *config.Config {
	e.fold.Lock()
	defer e.fold.Unlock()
	tuned, control := *e.Config(), &e.fold.State.Control
	tuned.Pools, tuned.Flows = maps.Clone(tuned.Pools), maps.Clone(tuned.Flows)
	for name, workers := range control.Workers {
		tuned.Pools[name] = config.Pool{Workers: workers}
	}
	for name, loaded := range tuned.Flows {
		if control.Flows[name] != nil { // a reload that removes it is in the log before it is in force
			flow := *loaded
			flow.MaxGroups, flow.Order.Window = e.fold.State.MaxGroups(name), e.fold.State.Order(name).Window
			tuned.Flows[name] = &flow
		}
	}
	return &tuned
}
