package projections

import (
	"testing"

	"millrace/domain"
)

func TestADuplicateLeavesAMessageDormant(t *testing.T) {
	state := domain.NewState()
	r := newRecorder(state)
	plan := &domain.Plan{Steps: []domain.PlanStep{{Name: "call", Backend: "erp"}}}
	must(r.apply(&domain.Event{Position: 1, Data: &domain.ConfigApplied{Flows: map[string]*domain.Plan{"orders": plan}, Backends: []string{"erp"}}}))(t)
	m := must(r.apply(&domain.Event{Position: 2, Message: 2, Flow: "orders", ID: "1", Data: &domain.MessageAccepted{Arrival: domain.Arrival{Version: 1}}}))(t).Active()
	if state.Doze(m); !m.Dormant() {
		t.Fatal("it did not go dormant")
	}
	must(r.apply(&domain.Event{Position: 3, Message: 2, Flow: "orders", ID: "1", Data: &domain.MessageDuplicate{}}))(t)
	if !m.Dormant() {
		t.Error("the duplicate woke it")
	}
}
