package engine

import (
	"errors"
	"fmt"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/outbox"
)

// ErrOlder refuses a flow that another node has recorded in terms which this one does not know.
var ErrOlder = errors.New("this node is older than the hub's configuration, and needs an upgrade")

// Opening is a flow as intake needs it.
type Opening struct {
	Flow       *config.Flow // nil if there is no such flow
	Version    domain.Position
	Unfinished int
}

// Admit commits the events that prepare makes for a flow, and returns them completed. If the
// configuration changes in between, prepare is called again, so no message gets into a flow that has been removed.
func (e *Engine) Admit(flow string, prepare func(Opening) ([]domain.Event, error)) ([]domain.Event, error) {
	for {
		if !e.Available() {
			return nil, outbox.ErrUnavailable
		}
		e.fold.Lock()
		counts, inForce := e.fold.State.Counts(flow), e.inForce.Load()
		e.fold.Unlock()
		if err := inForce.unreadable[flow]; err != nil {
			return nil, fmt.Errorf("%w: %w", ErrOlder, err)
		}
		events, err := prepare(Opening{inForce.config.Flows[flow], inForce.versions[flow], int(counts.Pending + counts.Failed)})
		if err != nil || len(events) == 0 {
			return nil, err
		}
		if err := e.appender.Submit(inForce.position, events); !errors.Is(err, outbox.ErrStale) {
			return events, err
		}
	}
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
