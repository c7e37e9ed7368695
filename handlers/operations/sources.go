package operations

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/projections"
)

// Sources lists the configured sources.
func (s *Service) Sources(ctx context.Context, paging projections.Paging) (wire.List[wire.Source], error) {
	e, err := s.engine()
	if err != nil {
		return wire.List[wire.Source]{}, err
	}
	head, err := s.log.Head(ctx)
	if err != nil {
		return wire.List[wire.Source]{}, err
	}
	pollings, err := s.log.Pollings(ctx)
	configured := e.Config().Sources
	page := pageByName(slices.Sorted(maps.Keys(configured)), head, paging, func(name string) string { return name })
	return listOf(page, func(name string) wire.Source {
		settings, polling := configured[name], pollings[name]
		source, paused := e.SourceState(name, settings.Flow)
		shown := wire.Source{Name: name, Kind: settings.Kind, Flow: settings.Flow, State: wire.SourceActive, Since: source.Since.UTC(), LastPoll: inUTC(polling.LastPoll)}
		switch {
		case source.Manual:
			shown.State, shown.Cause, shown.Fix = wire.SourceSuspended, source.Cause, source.Fix
		case paused:
			shown.State, shown.Cause, shown.Fix = wire.SourcePaused, "flow "+settings.Flow+" is paused", "Resume the flow."
		case source.Suspended:
			shown.State = wire.SourceSuspended
			fallthrough
		default: // the last poll knows better than the event, which is as old as the outage
			shown.Cause, shown.Fix, shown.Until = cmp.Or(polling.Cause, source.Cause), cmp.Or(polling.Fix, source.Fix), inUTC(polling.NextTry)
		}
		return shown
	}), err
}

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

// SourceEvents lists the latest events that changed a source, newest first.
func (s *Service) SourceEvents(ctx context.Context, limit int) ([]domain.Record, error) {
	return s.log.SourceChanges(ctx, limit)
}

// SuspendSource suspends a source by hand, or resumes it.
func (s *Service) SuspendSource(ctx context.Context, action domain.SuspendSource, actor string, reason wire.Action) error {
	return s.act(ctx, actor, reason, func(e *engine.Engine, by domain.Actor) error {
		if err := known("source", action.Source, e.Config().Sources); err != nil {
			return err
		}
		return e.Control(ctx, action, by)
	})
}
