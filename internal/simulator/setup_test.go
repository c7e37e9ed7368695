package simulator

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

const callTimeout = time.Second

var (
	backendNames = []string{"tax", "erp"}
	stepNames    = []string{"a", "b", "c"}
)

// setup is a configuration.
type setup struct {
	applied  *domain.ConfigApplied
	settings core.Settings
}

func (s *setup) flowNames() []string { return slices.Sorted(maps.Keys(s.applied.Flows)) }

func (w *world) label() string { return fmt.Sprintf("%06x", w.IntN(1<<24)) }

func (w *world) newSetup(flows map[string]*domain.Plan) *setup {
	s := &setup{
		applied:  &domain.ConfigApplied{Digest: w.label(), Flows: flows, Backends: backendNames, Sources: []string{sourceName}},
		settings: core.Settings{Workers: map[string]int{"default": pick(w, 1, 2, 4, 8)}, Backends: map[string]core.BackendSettings{}},
	}
	if w.chance(0.7) {
		s.settings.Workers["slow"] = pick(w, 1, 2)
	}
	for _, name := range backendNames {
		s.settings.Backends[name] = core.BackendSettings{
			MaxCalls: pick(w, 0, 0, 1, 2), Interval: pick(w, 0, 0, 0, 100*time.Millisecond),
			Policy: domain.BackendPolicy{
				Attempts: pick(w, 1, 2, 3), Backoff: 200 * time.Millisecond, MaxBackoff: time.Second,
				SuspendAfter: pick(w, 1, 2, 3, 5), Wait: time.Second, MaxWait: 8 * time.Second,
			},
		}
	}
	w.setups[s.applied.Digest] = s
	return s
}

func (w *world) firstSetup() *setup {
	flows := map[string]*domain.Plan{}
	for _, name := range []string{"orders", "invoices", "stock"}[:pick(w, 1, 1, 2, 3)] {
		plan := &domain.Plan{
			Digest: w.label(), Order: w.newOrder(), MaxGroups: pick(w, 0, 0, 1, 2), Deadline: pick(w, 0, 0, 0, 4*time.Second),
			OnFailure: pick(w, domain.FailureHold, domain.FailureHold, domain.FailureContinue, domain.FailureReturn),
		}
		if plan.OnFailure == domain.FailureReturn {
			plan.Order, plan.Deadline = domain.Order{Mode: domain.OrderArrival}, 4*time.Second
		}
		for _, step := range stepNames[:1+w.IntN(len(stepNames))] {
			plan.Steps = append(plan.Steps, w.newStep(step))
		}
		flows[name] = plan
	}
	return w.newSetup(flows)
}

func (w *world) newOrder() domain.Order {
	onLate := pick(w, domain.LateInbox, domain.LateInbox, domain.LateDeliver)
	return pick(w,
		domain.Order{Mode: domain.OrderArrival},
		domain.Order{Mode: domain.OrderWindow, Window: 2 * time.Second, OnLate: onLate},
		domain.Order{Mode: domain.OrderSequence, Start: 1, Increment: 1, GapTimeout: 3 * time.Second, OnGap: pick(w, domain.GapHold, domain.GapSkip), OnLate: onLate},
	)
}

func (w *world) newStep(name string) domain.PlanStep {
	step := domain.PlanStep{
		Name: name, Backend: pick(w, backendNames...), Pool: pick(w, "default", "default", "slow"),
		Request: w.label(), Conditional: w.chance(0.2),
	}
	switch w.IntN(7) {
	case 0:
		step.Once = true
	case 1:
		step.Parallel = pick(w, 1, 2, 3)
	case 2:
		step.Batch = domain.Batch{Size: pick(w, 2, 4), Wait: 500 * time.Millisecond}
	}
	if w.chance(0.2) {
		step.Backend, step.Among = "", backendNames
	}
	if w.chance(0.6) {
		w.compensate(&step)
	}
	return step
}

// compensate gives a step a new compensation. Its runbook stands for the undoing request's mapping.
func (w *world) compensate(step *domain.PlanStep) {
	step.UndoBackend, step.UndoChosen, step.Runbook = step.Backend, step.Among != nil, w.label()
}

// changed returns a configuration with other limits, and one flow altered or gone.
func (w *world) changed(old *setup) *setup {
	flows, name := maps.Clone(old.applied.Flows), pick(w, old.flowNames()...)
	plan := *flows[name]
	plan.Digest, plan.Steps = w.label(), slices.Clone(plan.Steps)
	flows[name] = &plan
	step := &plan.Steps[w.IntN(len(plan.Steps))]
	switch change := w.IntN(9); {
	case change == 0 && len(flows) > 1:
		delete(flows, name)
	case change == 1 && len(plan.Steps) > 1:
		plan.Steps = pick(w, plan.Steps[1:], plan.Steps[:len(plan.Steps)-1])
	case change == 2:
		plan.Steps = slices.Insert(plan.Steps, w.IntN(len(plan.Steps)+1), w.newStep("n"+w.label()))
	case change == 3:
		w.compensate(step)
	case change == 4:
		step.UndoBackend, step.UndoChosen, step.Runbook = "", false, ""
	case change == 5 && plan.OnFailure != domain.FailureReturn:
		plan.Order, plan.Deadline = w.newOrder(), pick(w, 0, 4*time.Second)
	case change == 6:
		*step = w.newStep(step.Name)
	default:
		step.Request = w.label()
	}
	return w.newSetup(flows)
}
