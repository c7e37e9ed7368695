package api

import (
	"strconv"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
	"millrace/projections"
)

// asOf is nil when the parameter is absent. An empty one is refused, lest the present pass for the past.
func (q *query) asOf() *operations.Moment {
	text := q.text("as_of")
	if !q.values.Has("as_of") {
		return nil
	}
	if position, err := strconv.ParseInt(text, 10, 64); err == nil && position >= 0 {
		return &operations.Moment{Position: domain.Position(position)}
	}
	// The plus of an offset arrives as a space, unless it was percent-encoded.
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		q.refuse("as_of must be a position, or a time with its zone such as 2027-01-31T12:00:00Z, not %q", text)
	}
	return &operations.Moment{Time: &at}
}

// listingAsOf is [listing] for the lists that take as_of.
func listingAsOf[T any](s *Server, c *call, q *query, list func(operations.Lists, projections.Paging) (wire.List[T], error)) (wire.List[T], error) {
	moment := q.asOf()
	return listing(q, func(paging projections.Paging) (wire.List[T], error) {
		lists, err := s.service.AsOf(c.request.Context(), moment)
		if err != nil {
			return wire.List[T]{}, err
		}
		return list(lists, paging)
	})
}
