package engine

import (
	"millrace/domain"
	"millrace/internal/config"
	"millrace/outbox"
)

// Opening is a flow as intake needs it.
type Opening struct {
	Flow       *config.Flow // nil if there is no such flow
	Version    domain.Position
	Unfinished int
}

// Admit commits the events that prepare makes for a flow, and returns them
// completed. The configuration cannot change in between, so no message gets
// into a flow that has been removed.
func (e *Engine) Admit(flow string, prepare func(Opening) ([]domain.Event, error)) ([]domain.Event, error) {
	if !e.Available() {
		return nil, outbox.ErrUnavailable
	}
	e.configuring.RLock()
	defer e.configuring.RUnlock()
	e.fold.Lock()
	counts := e.fold.State.Counts(flow)
	e.fold.Unlock()
	inForce := e.inForce.Load()
	events, err := prepare(Opening{inForce.config.Flows[flow], inForce.versions[flow], int(counts.Pending + counts.Failed)})
	if err != nil || len(events) == 0 {
		return nil, err
	}
	return events, e.appender.Submit(events)
}

// FillsGap reports whether a group has messages parked that wait for this sequence value.
func (e *Engine) FillsGap(key domain.GroupKey, value domain.Sequence) bool {
	e.fold.Lock()
	defer e.fold.Unlock()
	g := e.fold.State.Group(key)
	if g == nil || value == "" {
		return false
	}
	gap, missing := g.Missing(e.fold.State.Order(key.Flow))
	return missing && value.Compare(gap.From) >= 0 && value.Compare(gap.Before) < 0
}
