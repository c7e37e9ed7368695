package operations

import (
	"context"
	"maps"
	"slices"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

// Subscriptions lists the configured subscriptions.
func (s *Service) Subscriptions(ctx context.Context, paging projections.Paging) (wire.List[wire.Subscription], error) {
	e, err := s.engine()
	if err != nil {
		return wire.List[wire.Subscription]{}, err
	}
	stored, err := s.log.Subscriptions(ctx)
	if err != nil {
		return wire.List[wire.Subscription]{}, err
	}
	head, err := s.log.Head(ctx)
	configured := e.Config().Subscriptions
	page := pageByName(slices.Sorted(maps.Keys(configured)), head, paging, func(name string) string { return name })
	return listOf(page, func(name string) wire.Subscription {
		progress := stored[name]
		backend, _ := e.BackendState(configured[name].Backend)
		shown := wire.Subscription{
			Name: name, Backend: configured[name].Backend, Position: progress.Position, Behind: int64(head - progress.Position),
			State: wire.SubscriptionState(backend.State), Cause: backend.Cause, Fix: backend.Fix,
		}
		if backend.State == domain.BackendActive && progress.Cause != "" {
			shown.State, shown.Cause, shown.Fix = wire.SubscriptionRetrying, withExcerpt(progress.Cause, progress.Reply), progress.Fix
		}
		return shown
	}), err
}
