package operations

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// Moment is a point in the log: a time, or else a position.
type Moment struct {
	Position domain.Position
	Time     *time.Time
}

// Lists are those that can be shown as of a moment.
type Lists interface {
	Inbox(context.Context, wire.InboxFilter, projections.Paging) (wire.List[wire.Entry], error)
	Causes(ctx context.Context, filter wire.InboxFilter, limit int) (wire.List[wire.Cause], error)
	Groups(context.Context, projections.GroupFilter, projections.Paging) (wire.List[wire.Group], error)
	Backends(context.Context, projections.Paging) (wire.List[wire.Backend], error)
}

// AsOf returns the lists as they stood at a moment or, with nil, as they stand.
func (s *Service) AsOf(ctx context.Context, moment *Moment) (Lists, error) {
	if moment == nil {
		return s, nil
	}
	position, err := s.positionOf(ctx, *moment)
	if err != nil {
		return nil, err
	}
	views, err := s.views.AsOf(ctx, position)
	if err != nil {
		return nil, err
	}
	then := New(s.log, views)
	then.Use(s.running.Load())
	return past{then}, nil
}

func (s *Service) positionOf(ctx context.Context, moment Moment) (domain.Position, error) {
	if moment.Time != nil {
		position, err := s.log.PositionAt(ctx, *moment.Time)
		if archived, ok := errors.AsType[*outbox.ArchivedError](err); ok {
			err = domain.Unclear(fmt.Sprintf("the events of that time, up to position %d, are archived: give as_of a position instead", archived.UpTo))
		}
		return position, err
	}
	head, err := s.log.Head(ctx)
	if err == nil && moment.Position > head {
		err = domain.Unclear(fmt.Sprintf("as_of is position %d, but the log ends at %d", moment.Position, head))
	}
	return moment.Position, err
}

// past is a service on views of an earlier position.
type past struct{ *Service }

// Backends cannot ask the engine, which knows only the present.
func (p past) Backends(ctx context.Context, paging projections.Paging) (wire.List[wire.Backend], error) {
	states, waiting, position, err := p.views.Backends(ctx)
	var backends []engine.Backend
	for _, name := range slices.Sorted(maps.Keys(states)) {
		backends = append(backends, engine.Backend{Name: name, Backend: states[name], Waiting: waiting[name]})
	}
	return listOfBackends(backends, position, paging), err
}

// entryAt is a message's inbox entry as it stood at a position, with its call. If there was none, it is
// the present one: a list reads its position before its rows, which can therefore be newer.
func (s *Service) entryAt(ctx context.Context, number domain.Number, position domain.Position) (*wire.Entry, error) {
	e, history, err := s.history(ctx, number, nil)
	if err != nil {
		return nil, err
	}
	if later := slices.IndexFunc(history.Events, func(e domain.Event) bool { return e.Position > position }); later > 0 {
		then, err := domain.Replay(history.Events[:later], nil)
		if err != nil {
			return nil, err
		}
		if then.Entry() != nil {
			history.Events, history.Message = history.Events[:later], then
		}
	}
	var detail wire.MessageDetail
	err = s.tell(ctx, e, history, &detail)
	return detail.Entry, err
}
