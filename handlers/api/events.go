package api

import (
	"strings"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

// events answers with a page of the log, or follows it.
func (s *Server) events(c *call) error {
	c.writer.Header().Set("Vary", "Accept")
	if strings.Contains(strings.ToLower(strings.Join(c.request.Header.Values("Accept"), ",")), eventStream) {
		return s.follow(c)
	}
	return answering(s.eventPage)(c)
}

func (s *Server) eventPage(c *call) (wire.List[wire.Event], error) {
	q := c.query()
	after, filter := q.events()
	return listing(q, func(paging projections.Paging) (wire.List[wire.Event], error) {
		return s.service.Events(c.request.Context(), after, filter, paging)
	})
}

func (q *query) events() (after domain.Position, filter domain.EventFilter) {
	after = domain.Position(q.integer("after"))
	filter = domain.EventFilter{
		Types: q.eventTypes(), Flow: q.text("flow"), Message: domain.Number(q.integer("message")), Actor: q.text("actor"),
		Since: q.instant("since"), Until: q.instant("until"),
	}
	if filter.Message == 0 && q.values.Get("message") != "" {
		q.refuse("message must be a message's number, and those start at 1")
	}
	if !filter.Until.IsZero() && filter.Until.Before(filter.Since) {
		q.refuse("until is before since: swap them")
	}
	return after, filter
}

// eventTypes reads a parameter that may be repeated, or list its values with commas. It is nil when absent.
func (q *query) eventTypes() (types []domain.EventType) {
	q.known = append(q.known, "type")
	for pattern := range strings.FieldsFuncSeq(strings.Join(q.values["type"], ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		matching := domain.TypesMatching(pattern)
		if len(matching) == 0 {
			q.refuse("type %q is not one of %v, or a beginning such as message.*", pattern, domain.EventTypes())
		}
		types = append(types, matching...)
	}
	return types
}

// instant is zero when the parameter is absent.
func (q *query) instant(name string) time.Time {
	text := q.text(name)
	if text == "" {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		q.refuse("%s must be a time with its zone, such as 2026-03-01T00:00:00Z or 2026-03-01T00:00:00-03:00 (in a URL, + is %%2B), not %q", name, text)
	}
	return t
}
