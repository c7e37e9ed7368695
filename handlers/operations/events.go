package operations

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

// scanLimit bounds how much of the log one page looks through for a rare type.
const scanLimit = 500_000

// Events lists the log in order, after a position. A page filtered by type may be short and still have a next.
func (s *Service) Events(ctx context.Context, after domain.Position, types []domain.EventType, paging projections.Paging) (wire.List[wire.Event], error) {
	cursor, err := paging.After()
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	head, err := s.log.Head(ctx)
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	after = min(max(after, domain.Position(cursor)), head)
	upTo := min(head, after+scanLimit)
	events, err := s.log.Events(ctx, after, upTo, types, paging.Limit+1)
	page := projections.PageOf(events, head, paging.Limit, func(e domain.Event) string { return strconv.FormatInt(int64(e.Position), 10) })
	if page.Next == "" && upTo < head {
		page.Next = strconv.FormatInt(int64(upTo), 10)
	}
	return listOf(page, eventOf), err
}

func eventOf(e domain.Event) wire.Event {
	data, err := json.Marshal(e.Data)
	if err != nil {
		panic(fmt.Sprintf("event %d was read from JSON, but cannot be written as JSON: %v", e.Position, err))
	}
	return wire.Event{
		Position: e.Position, Type: e.Data.Type(), Time: e.Time.UTC(), Message: orNull(e.Message),
		Flow: e.Flow, Group: e.Group, ID: e.ID, Actor: e.Actor, Data: data,
	}
}
