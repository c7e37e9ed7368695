package api

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// query reads a request's parameters, and remembers the first thing wrong with
// them. One that nobody asks for is wrong too: a misspelt filter must not
// quietly match everything.
type query struct {
	values url.Values
	known  []string
	err    error
}

func (c *call) query() *query {
	values, err := url.ParseQuery(c.request.URL.RawQuery)
	q := &query{values: values}
	if err != nil {
		q.refuse("the query cannot be read (%v): percent-encode its values", err)
	}
	return q
}

func (q *query) refuse(format string, args ...any) {
	if q.err == nil {
		q.err = problem(http.StatusBadRequest, format, args...)
	}
}

// check is called after every parameter has been asked for.
func (q *query) check() error {
	for name := range q.values {
		if !slices.Contains(q.known, name) {
			q.refuse("%q is not a parameter of this request, which takes %s", name, orNone(q.known))
		}
	}
	return q.err
}

func orNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func (q *query) text(name string) string {
	q.known = append(q.known, name)
	if len(q.values[name]) > 1 {
		q.refuse("%s is given more than once: give one value", name)
	}
	value := q.values.Get(name)
	if !domain.Storable(value) {
		q.refuse("%s holds a NUL character or is not UTF-8", name)
	}
	return value
}

// integer is zero when the parameter is absent.
func (q *query) integer(name string) int64 {
	text := q.text(name)
	n, err := strconv.ParseInt(text, 10, 64)
	if text != "" && (err != nil || n < 0) {
		q.refuse("%s must be a whole number, not %q", name, text)
	}
	return n
}

func (q *query) limit() int {
	limit := q.integer("limit")
	switch {
	case q.values.Get("limit") == "":
		return defaultLimit
	case limit < 1:
		q.refuse("limit must be from 1 to %d", maxLimit)
	}
	return int(min(limit, maxLimit))
}

func (q *query) paging() projections.Paging {
	return projections.Paging{Limit: q.limit(), Cursor: q.text("cursor")}
}

func oneOf[T ~string](q *query, name string, choices []T) T {
	value := T(q.text(name))
	if value != "" && !slices.Contains(choices, value) {
		q.refuse("%s %q is not one of %v", name, value, choices)
	}
	return value
}

func (q *query) inboxFilter() wire.InboxFilter {
	return wire.InboxFilter{
		Flow: q.text("flow"), Group: q.text("group"), Backend: q.text("backend"), Step: q.text("step"),
		Kind: oneOf(q, "kind", domain.Kinds()), Cause: q.text("cause"),
	}
}

func (c *call) number() (domain.Number, error) {
	text := c.request.PathValue("number")
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, &wire.Problem{Status: http.StatusNotFound, Detail: fmt.Sprintf("%q is not a message's number: to find one by its id, use GET /v1/messages?id=", text)}
	}
	return domain.Number(number), nil
}

// traceID is empty when the parameter is absent.
func (q *query) traceID() string {
	text := q.text("trace_id")
	id, valid := domain.ParseTraceID(text)
	if text != "" && !valid {
		q.refuse("trace_id must be 32 hexadecimal digits, or a whole traceparent, not %q", text)
	}
	return id
}
