package engine

import (
	goruntime "runtime"
	"time"

	"millrace/domain"
)

// messagesPerTurn is how many messages [Engine.Vitals] looks at before it lets the engine have the lock.
const messagesPerTurn = 2048

// Vitals is how the hub is doing.
type Vitals struct {
	Position  domain.Position // of the last event folded
	Projected domain.Position // of the last event that the lists show
	Flows     map[string]*FlowVitals
}

// FlowVitals is how one configured flow is doing.
type FlowVitals struct {
	domain.Counts
	Paused bool
	Oldest time.Duration // how long its oldest pending message has been so
	Inbox  map[domain.Kind]int
}

// Vitals looks at every unfinished message, a few at a time, so its figures are of nearly one moment.
func (e *Engine) Vitals() Vitals {
	e.fold.Lock()
	defer e.fold.Unlock()
	state, now := e.fold.State, e.lease.Now()
	vitals := Vitals{Position: state.Position, Projected: e.fold.Written(), Flows: map[string]*FlowVitals{}}
	for name, flow := range state.Control.Flows {
		vitals.Flows[name] = &FlowVitals{Counts: state.Counts(name), Paused: flow.Paused != 0, Inbox: map[domain.Kind]int{}}
	}
	seen := 0
	for m := range state.Messages() {
		if flow := vitals.Flows[m.Key().Flow]; flow != nil {
			flow.include(state, m, now)
		}
		if seen++; seen%messagesPerTurn == 0 {
			e.fold.Unlock()
			goruntime.Gosched()
			e.fold.Lock()
		}
	}
	return vitals
}

func (f *FlowVitals) include(state *domain.State, m *domain.Message, now domain.Time) {
	if m.Place == domain.Parked {
		if g := state.Group(m.Key()); g.Gap != nil && g.LowestParked() == m {
			f.Inbox[domain.KindGap]++
		}
	}
	switch p := m.Progress; {
	case m.State == domain.Failed:
		f.Inbox[m.Entry().Kind]++
	case p == nil || !p.Cancel:
		f.Oldest = max(f.Oldest, now.Sub(m.Since()))
	case m.Active && p.Try.ReadyAt != 0: // it may have been completed for months, which was no wait
		f.Oldest = max(f.Oldest, now.Sub(p.Try.ReadyAt))
	}
}

// Began is the event with which this engine took the shards.
func (e *Engine) Began() domain.Position { return e.lease.Taken }
