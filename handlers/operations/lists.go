package operations

import (
	"context"
	"encoding/json"
	"slices"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/projections"
)

// missingShown limits a group's list of missing numbers.
const missingShown = 100

// Flows lists the configured flows.
func (s *Service) Flows(ctx context.Context, paging projections.Paging) (wire.List[wire.Flow], error) {
	flows, position, err := s.views.Flows(ctx)
	page := pageByName(flows, position, paging, func(f projections.Flow) string { return f.Name })
	return listOf(page, func(f projections.Flow) wire.Flow { return wire.Flow(f) }), err
}

// pageByName pages a short list that is sorted by name.
func pageByName[T any](items []T, position domain.Position, paging projections.Paging, name func(T) string) projections.Page[T] {
	items = slices.DeleteFunc(items, func(item T) bool { return name(item) <= paging.Cursor })
	return projections.PageOf(items, position, paging.Limit, name)
}

// Messages lists messages by number.
func (s *Service) Messages(ctx context.Context, filter projections.MessageFilter, paging projections.Paging) (wire.List[wire.Message], error) {
	page, err := s.views.Messages(ctx, filter, paging)
	return listOf(page, func(m projections.Message) wire.Message {
		return wire.Message{Number: m.Number, Flow: m.Flow, Group: m.Group, ID: m.ID, State: m.State, AcceptedAt: m.AcceptedAt.UTC(), TraceID: m.TraceID, Sequence: m.Sequence}
	}), err
}

// Groups lists groups by flow and name.
func (s *Service) Groups(ctx context.Context, filter projections.GroupFilter, paging projections.Paging) (wire.List[wire.Group], error) {
	page, err := s.views.Groups(ctx, filter, paging)
	return listOf(page, func(g projections.Group) wire.Group {
		group := wire.Group{
			Flow: g.Flow, Group: g.Name, State: g.State, Pending: g.Pending,
			Next: orNull(json.Number(g.Next)), Missing: []json.Number{}, BlockedBy: orNull(g.BlockedBy),
		}
		for _, number := range g.Missing(missingShown) {
			group.Missing = append(group.Missing, json.Number(number))
		}
		return group
	}), err
}

// Backends lists the configured backends.
func (s *Service) Backends(_ context.Context, paging projections.Paging) (wire.List[wire.Backend], error) {
	e, err := s.engine()
	if err != nil {
		return wire.List[wire.Backend]{}, err
	}
	backends, position := e.Backends()
	return listOfBackends(backends, position, paging), nil
}

func listOfBackends(backends []engine.Backend, position domain.Position, paging projections.Paging) wire.List[wire.Backend] {
	page := pageByName(backends, position, paging, func(b engine.Backend) string { return b.Name })
	return listOf(page, func(b engine.Backend) wire.Backend {
		backend := wire.Backend{Name: b.Name, State: b.State, Since: b.Since.UTC(), Cause: b.Cause, Fix: b.Fix, Waiting: b.Waiting}
		if b.Until != 0 {
			backend.Until = new(b.Until.UTC())
		}
		return backend
	})
}

// Config is the configuration in force, with secrets hidden.
func (s *Service) Config() (json.RawMessage, error) {
	e, err := s.engine()
	if err != nil {
		return nil, err
	}
	return e.TunedConfig().Public(), nil
}
