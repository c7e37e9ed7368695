package api

import "millrace/domain"

// traceID is empty when the parameter is absent.
func (q *query) traceID() string {
	text := q.text("trace_id")
	id, valid := domain.ParseTraceID(text)
	if text != "" && !valid {
		q.refuse("trace_id must be 32 hexadecimal digits, or a whole traceparent, not %q", text)
	}
	return id
}
