package api

import (
	"context"
	"encoding/json"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
	"millrace/projections"
)

type health struct {
	Status string `json:"status"`
}

func (s *Server) alive(*call) (health, error) { return health{"alive"}, nil }
func (s *Server) ready(*call) (health, error) { return health{"ready"}, s.service.Ready() }

func (s *Server) config(*call) (json.RawMessage, error) { return s.service.Config() }

// listing asks for a list once its parameters have been read and found right.
func listing[T any](q *query, list func(projections.Paging) (wire.List[T], error)) (wire.List[T], error) {
	paging := q.paging()
	if err := q.check(); err != nil {
		return wire.List[T]{}, err
	}
	return list(paging)
}

// plainList is the endpoint of a list that has no filters.
func plainList[T any](list func(context.Context, projections.Paging) (wire.List[T], error)) endpoint {
	return looking(func(c *call) (wire.List[T], error) {
		return listing(c.query(), func(paging projections.Paging) (wire.List[T], error) { return list(c.request.Context(), paging) })
	}, paged)
}

func (s *Server) backends(c *call) (wire.List[wire.Backend], error) {
	return listingAsOf(s, c, c.query(), func(lists operations.Lists, paging projections.Paging) (wire.List[wire.Backend], error) {
		return lists.Backends(c.request.Context(), paging)
	})
}

func (s *Server) pools(c *call) (wire.List[wire.Pool], error) {
	return listing(c.query(), s.service.Pools)
}

func (s *Server) messages(c *call) (wire.List[wire.Message], error) {
	q := c.query()
	filter := projections.MessageFilter{
		Flow: q.text("flow"), Group: q.text("group"), ID: q.text("id"), TraceID: q.traceID(),
		State: oneOf(q, "state", domain.MessageStates()), Within: c.token.flows,
	}
	return listing(q, func(paging projections.Paging) (wire.List[wire.Message], error) {
		return s.service.Messages(c.request.Context(), filter, paging)
	})
}

func (s *Server) message(c *call) (*wire.MessageDetail, error) {
	number, err := c.number()
	if err != nil {
		return nil, err
	}
	return s.service.Message(c.request.Context(), number, c.token.flows)
}

func (s *Server) groups(c *call) (wire.List[wire.Group], error) {
	q := c.query()
	filter := projections.GroupFilter{Flow: q.text("flow"), Group: q.text("group"), State: oneOf(q, "state", domain.GroupStates())}
	return listingAsOf(s, c, q, func(lists operations.Lists, paging projections.Paging) (wire.List[wire.Group], error) {
		return lists.Groups(c.request.Context(), filter, paging)
	})
}

func (s *Server) inbox(c *call) (wire.List[wire.Entry], error) {
	q := c.query()
	filter := q.inboxFilter()
	return listingAsOf(s, c, q, func(lists operations.Lists, paging projections.Paging) (wire.List[wire.Entry], error) {
		return lists.Inbox(c.request.Context(), filter, paging)
	})
}

func (s *Server) causes(c *call) (wire.List[wire.Cause], error) {
	q := c.query()
	filter, limit, moment := q.inboxFilter(), q.limit(), q.asOf()
	if err := q.check(); err != nil {
		return wire.List[wire.Cause]{}, err
	}
	lists, err := s.service.AsOf(c.request.Context(), moment)
	if err != nil {
		return wire.List[wire.Cause]{}, err
	}
	return lists.Causes(c.request.Context(), filter, limit)
}
