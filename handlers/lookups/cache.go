package lookups

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/lookup"
)

// RetryPause is the least time between two tries at a lookup that cannot be loaded.
const RetryPause = 500 * time.Millisecond

// AwayError means that a lookup cannot be loaded at present. No message is at fault.
type AwayError struct {
	Name  string
	Cause error
}

func (e *AwayError) Error() string {
	return "lookup " + e.Name + " cannot be loaded: " + e.Cause.Error()
}

// Cache holds a node's lookups. It never answers from one that is stale. The zero value is ready.
type Cache struct {
	mu      sync.Mutex
	entries map[string]*entry
	// refreshes numbers them, so that a caller can tell those that came before it from those that came while it waited.
	refreshes int
}

// entry is one load of a lookup.
type entry struct {
	settings *config.Lookup
	ready    chan struct{}

	Loaded
	failure   *AwayError // of this load or, while it runs, of the one before
	endedAt   time.Time
	staleFrom int            // the first refresh that applies to it, or zero
	changed   map[string]int // while it runs, and its own tables are unknown: the first refresh of each table
}

// Get returns a lookup, which load reads if need be. Callers share one load, and wait for it unless the last one failed.
func (c *Cache) Get(ctx context.Context, settings *config.Lookup, load func() (Loaded, error)) (lookup.Table, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for asked := c.refreshes; ; {
		e := c.current(settings, load)
		if e.failure == nil && e.endedAt.IsZero() {
			c.mu.Unlock()
			select {
			case <-e.ready:
			case <-ctx.Done():
			}
			c.mu.Lock()
		}
		switch {
		case e.failure != nil:
			return nil, e.failure
		case e.endedAt.IsZero():
			return nil, &AwayError{settings.Name, ctx.Err()}
		case e.staleFrom == 0 || e.staleFrom > asked:
			return e.Table, nil
		}
	}
}

// current starts a load, unless one is running or its result still stands.
func (c *Cache) current(settings *config.Lookup, load func() (Loaded, error)) *entry {
	last := c.entries[settings.Name]
	next := &entry{settings: settings}
	switch {
	case last == nil || last.settings != settings:
	case last.endedAt.IsZero(), last.failure == nil && last.staleFrom == 0, last.failure != nil && time.Since(last.endedAt) < RetryPause:
		return last
	default:
		next.failure = last.failure
	}
	if c.entries == nil {
		c.entries = map[string]*entry{}
	}
	next.ready, next.changed, c.entries[settings.Name] = make(chan struct{}), map[string]int{}, next
	go c.fill(next, load)
	return next
}

func (c *Cache) fill(e *entry, load func() (Loaded, error)) {
	loaded, err := load()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.ready)
	wasAway := e.failure != nil
	e.Loaded, e.failure, e.endedAt = loaded, nil, time.Now()
	for _, table := range e.Tables {
		e.expire(e.changed[table])
	}
	e.changed = nil
	if err != nil {
		e.failure = &AwayError{e.settings.Name, err}
	}
	switch {
	case err != nil && !wasAway:
		slog.Warn("messages are waiting for a lookup", "lookup", e.settings.Name, "cause", err)
	case err == nil && wasAway:
		slog.Info("lookup loaded", "lookup", e.settings.Name)
	}
}

func (e *entry) expire(refresh int) {
	if refresh != 0 && (e.staleFrom == 0 || refresh < e.staleFrom) {
		e.staleFrom = refresh
	}
}

// Refresh marks lookups as stale. They are loaded again when they are next used.
func (c *Cache) Refresh(refresh *domain.LookupsRefreshed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshes++
	for name, e := range c.entries {
		if refresh.All || slices.Contains(refresh.Lookups, name) {
			e.expire(c.refreshes)
		}
		for _, table := range refresh.Tables {
			if slices.Contains(e.Tables, table) {
				e.expire(c.refreshes)
			} else if e.changed != nil && e.changed[table] == 0 {
				e.changed[table] = c.refreshes
			}
		}
	}
}
