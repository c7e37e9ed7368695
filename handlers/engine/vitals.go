package engine

import (
	goruntime "runtime"

	"millrace/domain"
)

// messagesPerTurn is how many messages [Engine.Census] looks at before it lets the engine have the lock.
const messagesPerTurn = 2048

// Vitals is how the hub is doing, as far as that is known at once.
type Vitals struct {
	Now       domain.Time
	Position  domain.Position // of the last event folded
	Projected domain.Position // of the last event that the lists show
	Flows     map[string]FlowVitals
}

// FlowVitals is how one configured flow is doing.
type FlowVitals struct {
	domain.Counts
	Paused bool
}

// Vitals takes no longer for a large backlog.
func (e *Engine) Vitals() Vitals {
	e.fold.Lock()
	defer e.fold.Unlock()
	state := e.fold.State
	vitals := Vitals{Now: e.lease.Now(), Position: state.Position, Projected: e.fold.Written(), Flows: map[string]FlowVitals{}}
	for name, flow := range state.Control.Flows {
		vitals.Flows[name] = FlowVitals{Counts: state.Counts(name), Paused: flow.Paused != 0}
	}
	return vitals
}

// Census is what only a look at every unfinished message can tell. A flow without any is missing.
type Census map[string]*FlowCensus

// FlowCensus is one flow's part of a [Census].
type FlowCensus struct {
	Oldest domain.Time // since when its oldest pending message has been so, or never
	Inbox  map[domain.Kind]int
}

// Census looks at a few messages at a time, so its figures are of nearly one moment.
func (e *Engine) Census() Census {
	e.fold.Lock()
	defer e.fold.Unlock()
	state, census, seen := e.fold.State, Census{}, 0
	for m := range state.Messages() {
		flow := census[m.Key().Flow]
		if flow == nil {
			flow = &FlowCensus{Inbox: map[domain.Kind]int{}}
			census[m.Key().Flow] = flow
		}
		flow.include(state, m)
		if seen++; seen%messagesPerTurn == 0 {
			e.fold.Unlock()
			goruntime.Gosched()
			e.fold.Lock()
		}
	}
	return census
}

func (f *FlowCensus) include(state *domain.State, m *domain.Message) {
	if m.Place == domain.Parked {
		if g := state.Group(m.Key()); g.Gap != nil && g.LowestParked() == m {
			f.Inbox[domain.KindGap]++
		}
	}
	switch p := m.Progress; {
	case m.State == domain.Failed:
		f.Inbox[m.Entry().Kind]++
	case p == nil || !p.Cancel:
		f.Oldest = domain.Sooner(f.Oldest, m.Since())
	case m.Active: // it may have been completed for months, which was no wait
		f.Oldest = domain.Sooner(f.Oldest, p.Try.ReadyAt)
	}
}

// Began is where the log ended when this node joined the hub.
func (e *Engine) Began() domain.Position { return e.lease.Joined }
