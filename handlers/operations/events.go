package operations

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// pageTime is how long a page goes on looking for rare events.
const pageTime = 50 * time.Millisecond

// Events lists the log in order, after a position. A filtered page may be short, or empty, and still have a next.
func (s *Service) Events(ctx context.Context, after domain.Position, filter domain.EventFilter, paging projections.Paging) (wire.List[wire.Event], error) {
	cursor, err := paging.After()
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	scan, err := s.Scan(ctx, max(after, domain.Position(cursor)), filter)
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	var found []domain.Record
	for began := time.Now(); !scan.Done() && len(found) <= paging.Limit && time.Since(began) < pageTime; {
		more, err := scan.Next(ctx, paging.Limit+1-len(found))
		if err != nil {
			return wire.List[wire.Event]{}, err
		}
		found = append(found, more...)
	}
	page := projections.PageOf(found, scan.head, paging.Limit, func(r domain.Record) string { return strconv.FormatInt(int64(r.Position), 10) })
	if page.Next == "" && !scan.Done() {
		page.Next = strconv.FormatInt(int64(scan.rest.After), 10)
	}
	return listOf(page, wire.EventOf), nil
}

func eventOf(e domain.Event) wire.Event { return wire.EventOf(e.Record()) }

// HubID tells this hub's events from every other's.
func (s *Service) HubID(ctx context.Context) (string, error) { return s.log.HubID(ctx) }

// Scan is a walk through the log. It holds nothing between its steps, and one that fails can be taken again.
type Scan struct {
	service *Service
	filter  domain.EventFilter
	rest    outbox.Span
	head    domain.Position
}

// Scan walks from after a position to the present head; from zero, it starts with the first event that is not
// archived. From anywhere else it fails rather than pass over archived events.
func (s *Service) Scan(ctx context.Context, after domain.Position, filter domain.EventFilter) (*Scan, error) {
	if err := s.log.Kept(ctx, domain.Position(filter.Message)); err != nil {
		return nil, err
	}
	if after > 0 { // a reader that carries on must not pass over archived events unawares
		if err := s.log.Kept(ctx, after+1); err != nil {
			return nil, err
		}
	}
	scan := &Scan{service: s, filter: filter, rest: outbox.Span{After: after}}
	return scan, scan.Extend(ctx)
}

// Extend takes in the events that have been appended since.
func (s *Scan) Extend(ctx context.Context) error {
	extent, err := s.service.log.Extent(ctx)
	if err != nil {
		return err
	}
	if s.rest.After > 0 && s.rest.After < extent.After {
		return &outbox.ArchivedError{Position: s.rest.After + 1, UpTo: extent.After}
	}
	extent.After = max(extent.After, s.rest.After)
	rest, err := s.service.log.Narrow(ctx, extent, s.filter)
	if err == nil {
		s.rest, s.head = rest, extent.UpTo
	}
	return err
}

// CheckStart refuses a start past the head: following from there would pass over events unseen.
func (s *Scan) CheckStart() error {
	if s.rest.After <= s.head {
		return nil
	}
	return domain.Refusal(fmt.Sprintf("the log ends at %d, before %d: this is another hub, or one restored from a backup; start from a position that it has",
		s.head, s.rest.After))
}

// Done reports whether the walk has reached its end.
func (s *Scan) Done() bool { return s.rest.Empty() }

// Next reads up to limit events, without bodies. It may find none before the end.
func (s *Scan) Next(ctx context.Context, limit int) (records []domain.Record, err error) {
	records, s.rest, err = s.service.log.Search(ctx, s.rest, s.filter, limit)
	return records, err
}

// WithBodies is [outbox.Log.WithBodies].
func (s *Scan) WithBodies(ctx context.Context, records []domain.Record) ([]domain.Record, error) {
	return s.service.log.WithBodies(ctx, records)
}

// Await waits a while for the log to grow, and reports whether it may have. A node that is not running cannot tell.
func (s *Scan) Await(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e, err := s.service.engine()
	if err != nil {
		<-ctx.Done()
		return true
	}
	return e.Watch(ctx, s.head+1) == nil
}
