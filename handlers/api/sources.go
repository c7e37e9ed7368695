package api

import (
	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

func (s *Server) sources(c *call) (wire.List[wire.Source], error) {
	return listing(c.query(), func(paging projections.Paging) (wire.List[wire.Source], error) {
		return s.service.Sources(c.request.Context(), paging)
	})
}

func (s *Server) suspendSource(resume bool) endpoint {
	return acting(func(c *call, reason wire.Action) (wire.Acted, error) {
		action := domain.SuspendSource{Source: c.request.PathValue("name"), Resume: resume}
		return outcome("source", action.Source, "suspended", resume), s.service.SuspendSource(c.request.Context(), action, c.token.actor(), reason)
	})
}
