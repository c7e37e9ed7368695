// Package operations is everything that people and senders can look at and do,
// in the API's own terms but without HTTP.
package operations

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// startPatience is how long a request waits for a node that is starting.
const startPatience = 10 * time.Second

// ErrNotRunning means that this node is starting or stopping.
var ErrNotRunning = errors.New("this node is not running the hub at the moment: it is starting or stopping")

// NotFoundError names a flow, backend or message that does not exist.
type NotFoundError struct{ Detail string }

func (e *NotFoundError) Error() string { return e.Detail }

func notFound(format string, args ...any) error { return &NotFoundError{fmt.Sprintf(format, args...)} }

// Service answers from the log and the projections, and through the engine while this node runs one.
type Service struct {
	log     *outbox.Log
	views   *projections.Views
	running atomic.Pointer[engine.Engine]

	starting atomic.Pointer[chan struct{}]
	stopping atomic.Bool
}

// New reads through connections of its own, so that no list can hold up an append.
func New(log *outbox.Log, views *projections.Views) *Service { return &Service{log: log, views: views} }

// Use names the engine that this node runs, or with nil says that it has none.
func (s *Service) Use(e *engine.Engine) { s.running.Store(e) }

// Engine returns what was last given to [Service.Use].
func (s *Service) Engine() *engine.Engine { return s.running.Load() }

// Starting has requests wait for an engine, rather than be refused, until started is called.
func (s *Service) Starting() (started func()) {
	starting := make(chan struct{})
	s.starting.Store(&starting)
	return sync.OnceFunc(func() { close(starting) })
}

// Stopping has the node say that it is not ready, so that load balancers turn away, while it still answers.
func (s *Service) Stopping() { s.stopping.Store(true) }

func (s *Service) engine() (*engine.Engine, error) {
	if e := s.running.Load(); e != nil {
		return e, nil
	}
	if starting := s.starting.Load(); starting != nil {
		select {
		case <-*starting:
		case <-time.After(startPatience):
		}
	}
	if e := s.running.Load(); e != nil {
		return e, nil
	}
	return nil, ErrNotRunning
}

// Ready says at once why this node should be sent no work, or nil if it should.
func (s *Service) Ready() error {
	switch e := s.running.Load(); {
	case e == nil || s.stopping.Load():
		return ErrNotRunning
	case !e.Available():
		return outbox.ErrUnavailable
	default:
		return nil
	}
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
