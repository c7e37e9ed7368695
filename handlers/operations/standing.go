package operations

import (
	"context"
	"encoding/json"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/internal/wire"
)

// StepStanding is one of a message's steps, and what it has left at its backend.
type StepStanding struct {
	domain.PlanStep
	Status domain.StepStatus
}

// Steps lists the steps that a message runs under.
func (s *Service) Steps(ctx context.Context, number domain.Number) ([]StepStanding, error) {
	e, history, err := s.history(ctx, number, nil)
	if err != nil {
		return nil, err
	}
	m := history.Message
	plan, _, _ := e.Version(domain.PlanKey{Flow: history.Flow, Version: m.Version}) // the plan needs no compiling
	steps := make([]StepStanding, len(plan.Steps))
	for i, step := range plan.Steps {
		if steps[i].PlanStep = step; m.Progress != nil {
			steps[i].Status = m.Progress.Step(i).Status
		}
	}
	return steps, nil
}

// CheckEdit says why a document could not replace a failed message's own, and changes nothing.
func (s *Service) CheckEdit(ctx context.Context, number domain.Number, replacement json.RawMessage) error {
	e, history, err := s.history(ctx, number, nil)
	if err == nil {
		_, err = seen(history)
	}
	if err == nil && isUnreadable(history) {
		_, err = s.rereading(ctx, e, history, wire.Retry{Body: replacement})
	} else if err == nil {
		_, _, err = intake.Edit(e.Config().Flows[history.Flow], history.Message, history.Group, replacement)
	}
	return err
}
