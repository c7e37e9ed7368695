package config

import (
	"slices"
	"time"

	"millrace/domain"
	"millrace/internal/document"
	"millrace/internal/expr"
)

// Flow is what happens to messages of one kind. Expressions that the configuration leaves out are nil.
type Flow struct {
	Name        string
	Split       *expr.Expr
	ID          *expr.Expr
	Group       *expr.Expr
	Result      *expr.Expr
	Order       Order
	MaxGroups   int // 0 is no limit
	Capacity    int
	Deadline    time.Duration // 0 is none
	OnFailure   domain.FailurePolicy
	Pool        string
	Arrays      []string
	KeepHeaders []string // as written in the configuration
	CSV         document.CSV
	Steps       []Step
	UsesLookups bool
}

// Order says how a group's messages are put in order. Fields that do not apply to the mode are zero. A flow in
// sequence or window mode that has no Group is one ordered group.
type Order struct {
	By         *expr.Expr // sequence and window
	Mode       domain.OrderMode
	Start      int64             // sequence
	Increment  int64             // sequence
	GapTimeout time.Duration     // sequence
	Window     time.Duration     // window
	OnGap      domain.GapPolicy  // sequence
	OnLate     domain.LatePolicy // sequence and window
}

// Step is one call, with an optional compensation that undoes it.
type Step struct {
	Name       string
	Pool       string // the step's own, or else the flow's
	When       *expr.Expr
	Repeatable bool
	Batch      *Batch
	ForEach    *ForEach
	Call
	Compensate *Compensation
}

// Call describes a request, and how to judge its reply.
type Call struct {
	Backend  string // empty with a Choice
	Choice   *Choice
	Method   string
	Path     *expr.Template // never nil; empty calls the backend's URL as it is
	Body     *expr.Expr     // nil sends the message's own bytes
	Template *expr.XML      // instead of Body
	OkIf     *expr.Expr
	Classify *expr.Expr
	Headers  map[string]*expr.Expr // by canonical name
	Query    map[string]*expr.Expr
	OnStatus StatusRules // the call's own; the backend's apply where these say nothing

	Kind     BackendKind
	Fields   []Field // the keys that a kind other than HTTP adds; Method is then the kind's verb
	NoBody   bool    // the kind takes no body
	TextBody bool    // a body that is a string is sent as the text itself
}

// Compensation is the call that undoes a step.
type Compensation struct {
	Call
	Runbook string
}

// Backends returns the names of the backends that the flow's steps and compensations call, sorted.
func (f *Flow) Backends() []string {
	var names []string
	for _, step := range f.Steps {
		names = append(names, step.Backends()...)
		if step.Compensate != nil {
			names = append(names, step.Compensate.Backends()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// StepNames returns the names of the flow's steps, in order.
func (f *Flow) StepNames() []string {
	names := make([]string, len(f.Steps))
	for i := range f.Steps {
		names[i] = f.Steps[i].Name
	}
	return names
}
