package engine

import (
	"context"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/internal/config"
)

// Configured returns the position of the config.applied event in force.
func (e *Engine) Configured() domain.Position {
	e.fold.Lock()
	defer e.fold.Unlock()
	return e.fold.State.Control.Config
}

// HasLatestConfig reports whether this node's own configuration is the one that the log recorded last.
func (e *Engine) HasLatestConfig() bool {
	e.fold.Lock()
	defer e.fold.Unlock()
	return e.inForce.Load().record.Config.Digest == e.fold.State.Control.Digest
}

// BackendState returns what the log says of a backend, and the time on the log's clock.
func (e *Engine) BackendState(name string) (domain.Backend, domain.Time) {
	e.fold.Lock()
	defer e.fold.Unlock()
	return e.fold.State.Control.Backend(name), e.lease.Now()
}

// Call makes a call that is no step's, with the backend's current settings and
// only under a valid lease. Nothing is recorded. It fails if the call was not made.
func (e *Engine) Call(ctx context.Context, name string, request *backends.Request) (backends.Result, *config.Backend, error) {
	if err := e.lease.Await(ctx); err != nil {
		return backends.Result{}, nil, err
	}
	backend := e.inForce.Load().backends[name]
	if backend == nil {
		return backends.Result{}, nil, domain.Refusal("backend " + name + " is no longer configured")
	}
	return backend.client.Call(ctx, request), backend.config, nil
}

// Seen is the last event that the engine has folded.
func (e *Engine) Seen() domain.Position { return e.feed.Position() }

// Watch returns once the engine has seen the event at a position, without asking the database.
func (e *Engine) Watch(ctx context.Context, position domain.Position) error {
	return e.feed.Watch(ctx, position)
}
