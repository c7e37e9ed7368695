// Package operations is everything that people and senders can look at and do,
// in the API's own terms but without HTTP.
package operations

import (
	"errors"
	"fmt"
	"sync/atomic"

	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// ErrNotRunning means that this node is starting, stopping, or standing by for another.
var ErrNotRunning = errors.New("this node is not running the hub at the moment: it is starting, stopping, or standing by for another node")

// NotFoundError names a flow, backend or message that does not exist.
type NotFoundError struct{ Detail string }

func (e *NotFoundError) Error() string { return e.Detail }

func notFound(format string, args ...any) error { return &NotFoundError{fmt.Sprintf(format, args...)} }

// Service answers from the log and the projections, and through the engine while this node runs one.
type Service struct {
	log     *outbox.Log
	views   *projections.Views
	running atomic.Pointer[engine.Engine]
}

// New reads through connections of its own, so that no list can hold up an append.
func New(log *outbox.Log, views *projections.Views) *Service { return &Service{log: log, views: views} }

// Use names the engine that this node runs, or with nil says that it has none.
func (s *Service) Use(e *engine.Engine) { s.running.Store(e) }

func (s *Service) engine() (*engine.Engine, error) {
	if e := s.running.Load(); e != nil {
		return e, nil
	}
	return nil, ErrNotRunning
}

// Ready says why the hub cannot accept work, or nil if it can.
func (s *Service) Ready() error {
	e, err := s.engine()
	if err == nil && !e.Available() {
		return outbox.ErrUnavailable
	}
	return err
}

// listOf converts a page.
func listOf[T, W any](page projections.Page[T], convert func(T) W) wire.List[W] {
	list := wire.List[W]{Items: make([]W, len(page.Items)), Position: page.Position}
	for i, item := range page.Items {
		list.Items[i] = convert(item)
	}
	if page.Next != "" {
		list.Next = &page.Next
	}
	return list
}

// orNull points at a value unless it is zero.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
