package projections

import (
	"slices"

	"millrace/domain"
)

// These two must read as they do in the index arrivals_by_trace.
const (
	namesTrace = `strpos(data::text, '"traceparent":"') > 0`
	namedTrace = `substr(data::text, strpos(data::text, '"traceparent":"') + 18, 32) COLLATE "C"`
)

// inTrace narrows a statement that ends in its conditions to the message that may have
// begun the trace, and those whose senders named it. Joined by OR, they would scan the log.
func (f MessageFilter) inTrace(c *conditions, arrivals, wayAndLimit string) string {
	first := c.parameter(domain.NumberInTrace(f.TraceID))
	return `(` + arrivals + ` AND position = ` + first + `) UNION ALL (` +
		arrivals + ` AND position <> ` + first + ` AND ` + namesTrace + ` AND ` + namedTrace + ` = ` + c.parameter(f.TraceID) +
		` ORDER BY position` + wayAndLimit + `) ORDER BY 1` + wayAndLimit
}

// withoutStrangers drops what inTrace cannot tell from a match, such as the right number with another seed.
func (f MessageFilter) withoutStrangers(page Page[Message]) Page[Message] {
	page.Items = slices.DeleteFunc(page.Items, func(m Message) bool { return f.TraceID != "" && m.TraceID != f.TraceID })
	return page
}
