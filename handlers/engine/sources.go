package engine

import "millrace/domain"

// SourceState returns what the log says of a source, and whether the flow that it feeds is paused.
func (e *Engine) SourceState(name, flow string) (source domain.Source, paused bool) {
	e.fold.Lock()
	defer e.fold.Unlock()
	control := &e.fold.State.Control
	return control.Sources[name], control.Flows[flow] != nil && control.Flows[flow].Paused != 0
}
