package operations

import (
	"context"
	"strconv"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

// Latest lists the log newest first; with decisions, only what people did.
// A filtered page may be short, or empty, and still have a next.
func (s *Service) Latest(ctx context.Context, filter domain.EventFilter, decisions bool, paging projections.Paging) (wire.List[wire.Event], error) {
	upTo, err := paging.After()
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	span, err := s.log.Extent(ctx)
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	page := projections.Page[domain.Record]{Position: span.UpTo}
	if upTo != 0 {
		span.UpTo = min(span.UpTo, domain.Position(upTo))
	}
	if page.Items, span, err = s.log.Latest(ctx, span, filter, decisions, paging.Limit); !span.Empty() {
		page.Next = strconv.FormatInt(int64(span.UpTo), 10)
	}
	return listOf(page, wire.EventOf), err
}

// BackendEvents lists the latest events that changed a backend, newest first.
func (s *Service) BackendEvents(ctx context.Context, limit int) ([]domain.Record, error) {
	positions, err := s.views.BackendChanges(ctx, limit)
	if err != nil {
		return nil, err
	}
	return s.log.Records(ctx, positions)
}
