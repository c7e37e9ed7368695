package domain

func init() {
	register[GroupGapOpened]()
	register[GroupGapSkipped]()
	register[GroupPaused]()
	register[GroupResumed]()
	register[GroupReset]()
}

// Gap is a run of missing numbers, from From up to but not including Before.
type Gap struct {
	From   Sequence `json:"from"`
	Before Sequence `json:"before"`
}

// GroupGapOpened opens an inbox entry for a number that has been awaited long enough.
type GroupGapOpened struct{ Gap }

// GroupGapSkipped gives up on missing numbers.
type GroupGapSkipped struct {
	Reasoned
	Gap
}

// GroupPaused stops a group's calls.
type GroupPaused struct{ Reasoned }

// GroupResumed lets a paused group go on.
type GroupResumed struct{ Reasoned }

// GroupReset sets the sequence value that a group expects.
type GroupReset struct {
	Reasoned
	Next Sequence `json:"next"`
}

func (*GroupGapOpened) Type() EventType  { return "group.gap_opened" }
func (*GroupGapSkipped) Type() EventType { return "group.gap_skipped" }
func (*GroupPaused) Type() EventType     { return "group.paused" }
func (*GroupResumed) Type() EventType    { return "group.resumed" }
func (*GroupReset) Type() EventType      { return "group.reset" }
