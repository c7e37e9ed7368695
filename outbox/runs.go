package outbox

import (
	"fmt"

	"millrace/domain"
)

// An index entry for every event would be a fifth of PostgreSQL's work. So neighbours that a search would find
// together form a run, and only its first event, which has the run's length in the column run, is indexed.
// Both limits are part of the stored format.
const (
	// MaxRun is the most events in one run.
	MaxRun = 64
	// runBlock is how many consecutive messages have their later events found together.
	runBlock = 16
)

// RunsOfMessages is the condition that an event leads a run of later events of the messages between two numbers,
// or of their neighbours. It must read as the index events_of_messages does.
func RunsOfMessages(first, last string) string {
	return fmt.Sprintf(`run IS NOT NULL AND message <> position AND message / %[1]d BETWEEN %[2]s::bigint / %[1]d AND %[3]s::bigint / %[1]d`, runBlock, first, last)
}

// RunKey is what the events of a run have in common: they bring messages into one
// flow, or are later events of one block of messages. It is zero for an event about no message.
type RunKey struct {
	arrivalIn string
	block     int64 // from 1
}

// RunKeyOf takes an event's flow and message, and whether it brings that message in.
func RunKeyOf(flow string, message domain.Number, arrives bool) RunKey {
	switch {
	case arrives:
		return RunKey{arrivalIn: flow}
	case message == 0:
		return RunKey{}
	default:
		return RunKey{block: int64(message)/runBlock + 1}
	}
}

func runKeyOf(e *domain.Event) RunKey {
	_, arrives := e.Arrives()
	return RunKeyOf(e.Flow, e.Message, arrives)
}

// addRuns gives each event the length of the run that it leads, or NULL.
func (a *array) addRuns(events []domain.Event) {
	for len(events) > 0 {
		key, length := runKeyOf(&events[0]), 1
		if key == (RunKey{}) {
			a.addNull()
			events = events[1:]
			continue
		}
		for length < min(len(events), MaxRun) && runKeyOf(&events[length]) == key {
			length++
		}
		a.addSmallint(int16(length))
		for range length - 1 {
			a.addNull()
		}
		events = events[length:]
	}
}
