package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/intake"
	"millrace/handlers/operations"
	"millrace/internal/document"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// fail answers with the problem that an error amounts to.
func (c *call) fail(err error) {
	p := ProblemOf(err)
	p.Title = http.StatusText(p.Status)
	switch p.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.writer.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		slog.Error("a request failed", "route", c.request.Pattern, "error", err)
	}
	if err := reply(c, p.Status, problemType, p); err != nil {
		slog.Error("cannot answer a request", "route", c.request.Pattern, "error", err)
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

var documentStatus = map[document.ErrorKind]int{
	document.Malformed:   http.StatusBadRequest,
	document.TooLarge:    http.StatusRequestEntityTooLarge,
	document.TooDeep:     http.StatusUnprocessableEntity,
	document.Unsupported: http.StatusUnsupportedMediaType,
}

// ProblemOf is the status and the words that an error amounts to, so that every face of the hub answers alike.
func ProblemOf(err error) *wire.Problem {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return p
	}
	p := &wire.Problem{Detail: err.Error()}
	if refusal, ok := errors.AsType[*document.Error](err); ok {
		p.Status, p.Line = documentStatus[refusal.Kind], refusal.Line
		return p
	}
	if refusal, ok := errors.AsType[*intake.InvalidError](err); ok {
		p.Status, p.Line = http.StatusUnprocessableEntity, refusal.Line
		return p
	}
	switch {
	case is[domain.Unclear](err):
		p.Status = http.StatusUnprocessableEntity
	case is[domain.Refusal](err):
		p.Status = http.StatusConflict
	case is[*operations.NotFoundError](err):
		p.Status = http.StatusNotFound
	case is[*outbox.ArchivedError](err):
		p.Status = http.StatusGone
	case is[*intake.CapacityError](err):
		p.Status = http.StatusTooManyRequests
	case errors.Is(err, projections.ErrCursor):
		p.Status = http.StatusBadRequest
	case errors.Is(err, operations.ErrNotRunning) || errors.Is(err, engine.ErrStopped) || errors.Is(err, engine.ErrOlder) ||
		errors.Is(err, projections.ErrBehind) || errors.Is(err, projections.ErrMoved) || errors.Is(err, context.Canceled):
		p.Status, p.Detail = http.StatusServiceUnavailable, p.Detail+"; try again shortly"
	case errors.Is(err, outbox.ErrNoAnswer):
		p.Status = http.StatusServiceUnavailable
	case errors.Is(err, projections.ErrDamaged):
		p.Status, p.Detail = http.StatusInternalServerError, projections.ErrDamaged.Error()
	case outbox.IsOutage(err):
		// The cause stays out of the answer: it names the database's address and user.
		p.Status, p.Detail = http.StatusServiceUnavailable, "the database is not available: try again shortly; a message with an id is safe to send again"
	default:
		p.Status, p.Detail = http.StatusInternalServerError, "the hub could not answer: its log has the cause"
	}
	return p
}

func problem(status int, format string, args ...any) *wire.Problem {
	return &wire.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}
