package domain

func init() { register[StepRouted]() }

// StepRouted records the backend that a step's expression chose. It comes before any call,
// so that the scheduler knows whom the message waits for without reading it.
type StepRouted struct {
	StepRef
	Backend string `json:"backend"`
}

func (*StepRouted) Type() EventType { return "step.routed" }

// Backends lists those that the step or its compensation may call.
func (s *PlanStep) Backends() []string {
	backends := append([]string(nil), s.Among...)
	for _, name := range [...]string{s.Backend, s.UndoBackend} {
		if name != "" {
			backends = append(backends, name)
		}
	}
	return backends
}

// BackendOf names the backend that a target of the message calls. It is empty until one has been chosen.
func (m *Message) BackendOf(plan *Plan, t Target) string {
	switch step := &plan.Steps[t.Index]; {
	case t.Undo && !step.UndoChosen:
		return step.UndoBackend
	case step.Among == nil:
		return step.Backend
	default:
		return m.Progress.Step(t.Index).Chosen
	}
}

// Backend names the backend that the call is for. It is empty while that is still to be chosen.
func (c *Call) Backend() string { return c.Message.BackendOf(c.Plan, c.Target) }
