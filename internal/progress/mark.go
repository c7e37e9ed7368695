// Package progress lets goroutines wait for a counter to reach a value.
package progress

import (
	"context"
	"sync"
)

// Mark is a value that only rises. The zero Mark is at zero.
type Mark[T ~int64] struct {
	mu    sync.Mutex
	value T
	moved chan struct{} // nil while nobody waits
}

// Load returns the value.
func (m *Mark[T]) Load() T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.value
}

// Advance raises the value.
func (m *Mark[T]) Advance(to T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.value = max(m.value, to)
	if m.moved != nil {
		close(m.moved)
		m.moved = nil
	}
}

// Await returns once the value is at least target, or with the error of ctx.
func (m *Mark[T]) Await(ctx context.Context, target T) error {
	for {
		m.mu.Lock()
		if m.value >= target {
			m.mu.Unlock()
			return nil
		}
		if m.moved == nil {
			m.moved = make(chan struct{})
		}
		moved := m.moved
		m.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
