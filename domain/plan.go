package domain

import (
	"encoding/json"
	"time"
)

// Plan is one version of a flow, as far as the rules need to know it.
type Plan struct {
	Digest    string        `json:"digest"` // differs whenever the definition does
	Order     Order         `json:"order"`
	MaxGroups int           `json:"max_groups,omitempty"`
	Deadline  time.Duration `json:"deadline_ns,omitempty"`
	OnFailure FailurePolicy `json:"on_failure"`
	Steps     []PlanStep    `json:"steps"`
	// Reading differs whenever the same document could look different to expressions.
	Reading string `json:"reading,omitempty"`
	// Definition is the flow as configured, from which workers compile its expressions.
	Definition json.RawMessage `json:"definition,omitempty"`
}

// Order holds the resequencer's settings.
type Order struct {
	Mode       OrderMode     `json:"mode"`
	Start      int64         `json:"start,omitempty"`
	Increment  int64         `json:"increment,omitempty"`
	GapTimeout time.Duration `json:"gap_timeout_ns,omitempty"`
	OnGap      GapPolicy     `json:"on_gap,omitempty"`
	Window     time.Duration `json:"window_ns,omitempty"`
	OnLate     LatePolicy    `json:"on_late,omitempty"`
}

// PlanStep is one step of a plan.
type PlanStep struct {
	Name    string   `json:"name"`
	Backend string   `json:"backend"`         // empty where it is chosen for each message
	Among   []string `json:"among,omitempty"` // those that may be chosen
	Pool    string   `json:"pool"`
	// Request differs whenever the step's own call could, for the same message and replies.
	Request     string `json:"request"`
	Conditional bool   `json:"conditional,omitempty"`
	Once        bool   `json:"once,omitempty"`     // repeatable: false
	Parallel    int    `json:"parallel,omitempty"` // chunks at once; zero without for_each
	Batch       Batch  `json:"batch,omitzero"`
	UndoBackend string `json:"undo_backend,omitempty"`
	UndoChosen  bool   `json:"undo_chosen,omitempty"` // the compensation goes to the backend that was chosen
	Runbook     string `json:"runbook,omitempty"`
}

// Batch says how many messages may share a step's call, and how long the first waits for the rest.
type Batch struct {
	Size int           `json:"size"`
	Wait time.Duration `json:"wait_ns"`
}

// Undoable reports whether the step has a compensation.
func (s *PlanStep) Undoable() bool { return s.UndoBackend != "" || s.UndoChosen }

func (p *Plan) ref(t Target) StepRef {
	return StepRef{Step: p.Steps[t.Index].Name, Index: t.Index, Chunk: t.Chunk}
}

// sameStep reports whether both plans make the same call at index.
func (p *Plan) sameStep(other *Plan, index int) bool {
	return index < len(other.Steps) &&
		p.Steps[index].Name == other.Steps[index].Name &&
		p.Steps[index].Request == other.Steps[index].Request
}

// PlanKey names a version of a flow.
type PlanKey struct {
	Flow    string
	Version Position
}
