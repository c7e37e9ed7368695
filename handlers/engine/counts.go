package engine

import "millrace/domain"

// Counts says how each configured flow's messages stand. Unlike [Engine.Vitals], it looks at none of them.
func (e *Engine) Counts() map[string]domain.Counts {
	e.fold.Lock()
	defer e.fold.Unlock()
	counts := map[string]domain.Counts{}
	for name := range e.fold.State.Control.Flows {
		counts[name] = e.fold.State.Counts(name)
	}
	return counts
}
