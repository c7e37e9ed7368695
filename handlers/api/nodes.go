package api

import (
	"millrace/internal/wire"
	"millrace/projections"
)

func (s *Server) nodes(c *call) (wire.List[wire.Node], error) {
	return listing(c.query(), func(paging projections.Paging) (wire.List[wire.Node], error) {
		return s.service.Nodes(c.request.Context(), paging)
	})
}
