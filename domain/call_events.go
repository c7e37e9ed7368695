package domain

func init() {
	register[StepStarted]()
	register[StepSucceeded]()
	register[StepFailed]()
	register[StepSkipped]()
	register[StepSplit]()
	register[StepResolved]()
	register[CompensationStarted]()
	register[CompensationSucceeded]()
	register[CompensationFailed]()
	register[CompensationResolved]()
}

// StepRef names a step, and gives its place in the message's plan.
type StepRef struct {
	Step  string `json:"step,omitempty"`
	Index int    `json:"index,omitempty"`
	Chunk int    `json:"chunk,omitempty"` // from 1, in a step that is split
}

func (r StepRef) target(undo bool) Target { return Target{Index: r.Index, Chunk: r.Chunk, Undo: undo} }

// Exchange is one call and its answer. The reply, or the error of an
// expression, is the event's body; without one, ContentType is empty.
type Exchange struct {
	StepRef
	Status      int    `json:"status,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Started     Time   `json:"started"`
	Micros      int64  `json:"took_us"`
	Batch       int    `json:"batch,omitempty"` // how many messages shared the call
	Delay
}

// Setback is a call that did not succeed, and what that costs.
type Setback struct {
	Exchange
	Backend string `json:"backend"`
	Class   Class  `json:"class"`
	Cause   string `json:"cause"`
	Fix     string `json:"fix,omitempty"`
	Attempt int    `json:"attempt"`           // attempts spent so far
	Due     Time   `json:"due,omitempty"`     // no new call before this
	Final   bool   `json:"final,omitempty"`   // no new call at all
	Unknown bool   `json:"unknown,omitempty"` // this or an earlier call may have taken effect
}

// StepStarted precedes a call whose having been made must survive a crash: one
// that may not be repeated, a probe, or one whose request has used lookups.
type StepStarted struct {
	StepRef
	Undo    bool `json:"undo,omitempty"`
	Probe   bool `json:"probe,omitempty"`
	Lookups bool `json:"lookups,omitempty"` // the body holds the values found
}

// StepSucceeded records a step's reply.
type StepSucceeded struct{ Exchange }

// StepFailed records a call that did not succeed.
type StepFailed struct {
	Setback
	Kind       Kind `json:"kind,omitempty"`       // set when this ends the message's way forwards
	Unaccepted bool `json:"unaccepted,omitempty"` // the backend said yes, but its reply did not pass
}

// StepSkipped records that a step's condition was false.
type StepSkipped struct{ StepRef }

// StepSplit cuts a for_each step into chunks.
type StepSplit struct {
	StepRef
	Chunks   int `json:"chunks"`
	Parallel int `json:"parallel"`
}

// StepResolved records what a person found out about a step in doubt. If it
// happened, the body is its reply.
type StepResolved struct {
	Reasoned
	StepRef
	Rerun
	Happened    bool   `json:"happened"`
	ContentType string `json:"content_type,omitempty"`
	Undo        bool   `json:"undo,omitempty"` // the message goes on to be undone, not completed
}

// CompensationStarted turns a message round. Failure is nil when it was cancelled.
type CompensationStarted struct {
	Failure *Failure  `json:"failure,omitempty"`
	Doubt   []StepRef `json:"doubt,omitempty"` // the calls whose outcome is unknown
}

// CompensationSucceeded records that a step is undone.
type CompensationSucceeded struct{ Exchange }

// CompensationFailed records a compensating call that did not succeed.
type CompensationFailed struct{ Setback }

// CompensationResolved records that a person undid a step by hand.
type CompensationResolved struct {
	Reasoned
	StepRef
}

func (*StepStarted) Type() EventType           { return "step.started" }
func (*StepSucceeded) Type() EventType         { return "step.succeeded" }
func (*StepFailed) Type() EventType            { return "step.failed" }
func (*StepSkipped) Type() EventType           { return "step.skipped" }
func (*StepSplit) Type() EventType             { return "step.split" }
func (*StepResolved) Type() EventType          { return "step.resolved" }
func (*CompensationStarted) Type() EventType   { return "compensation.started" }
func (*CompensationSucceeded) Type() EventType { return "compensation.succeeded" }
func (*CompensationFailed) Type() EventType    { return "compensation.failed" }
func (*CompensationResolved) Type() EventType  { return "compensation.resolved" }

// ExchangeOf returns the call that an event records, if it records one.
func ExchangeOf(e *Event) (exchange *Exchange, target Target, ok bool) {
	switch data := e.Data.(type) {
	case *StepSucceeded:
		exchange = &data.Exchange
	case *StepFailed:
		exchange = &data.Exchange
	case *CompensationSucceeded:
		exchange, target.Undo = &data.Exchange, true
	case *CompensationFailed:
		exchange, target.Undo = &data.Exchange, true
	default:
		return nil, target, false
	}
	return exchange, exchange.target(target.Undo), true
}
