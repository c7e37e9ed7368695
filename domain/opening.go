package domain

// EntryOpenedBy returns the failure with which an event opens an inbox entry, if it does.
func EntryOpenedBy(e *Event) (failure Failure, opens bool) {
	switch data := e.Data.(type) {
	case *MessageFailed:
		return data.Failure, true
	case *MessageConflict:
		return conflictFailure, true
	case *MessageUnreadable:
		return data.Failure(), true
	case *MessageLate:
		return lateFailure, !data.Deliver
	case *GroupGapOpened:
		return GapFailure(data.From), true
	default:
		return failure, false
	}
}
