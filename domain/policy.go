package domain

// Class says what an outcome of a call means for its message and its backend.
type Class string

// The five classes of outcome.
const (
	ClassOK      Class = "ok"
	ClassFail    Class = "fail"
	ClassRetry   Class = "retry"
	ClassSuspend Class = "suspend"
	ClassHalt    Class = "halt"
)

// OrderMode says how a group's messages are put in order.
type OrderMode string

// The three orders.
const (
	OrderArrival  OrderMode = "arrival"
	OrderSequence OrderMode = "sequence"
	OrderWindow   OrderMode = "window"
)

// GapPolicy says what happens once a missing number has been awaited long enough.
type GapPolicy string

// The choices for on_gap.
const (
	GapHold GapPolicy = "hold"
	GapSkip GapPolicy = "skip"
)

// LatePolicy says what happens to a message that sorts before one already released.
type LatePolicy string

// The choices for on_late.
const (
	LateInbox   LatePolicy = "inbox"
	LateDeliver LatePolicy = "deliver"
)

// FailurePolicy says what a failed message means for its group and its sender.
type FailurePolicy string

// The choices for on_failure.
const (
	FailureHold     FailurePolicy = "hold"
	FailureContinue FailurePolicy = "continue"
	FailureReturn   FailurePolicy = "return"
)
