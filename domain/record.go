package domain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Record is an event with its data still in JSON, for those who pass it on without reading it.
type Record struct {
	Position Position
	Time     Time
	Message  Number
	Type     EventType
	Flow     string
	Group    string
	ID       string
	Actor    string
	Data     json.RawMessage
	Body     []byte
}

// Record encodes an event's data.
func (e *Event) Record() Record {
	data, err := json.Marshal(e.Data)
	if err != nil {
		panic(fmt.Sprintf("event %d was read from JSON, but cannot be written as JSON: %v", e.Position, err))
	}
	return Record{
		Position: e.Position, Time: e.Time, Message: e.Message, Type: e.Data.Type(),
		Flow: e.Flow, Group: e.Group, ID: e.ID, Actor: e.Actor, Data: data, Body: e.Body,
	}
}

// EventFilter chooses events. A field that is not set lets every event pass.
type EventFilter struct {
	Types   []EventType
	Flow    string
	Message Number
	Actor   string
	Since   time.Time // at or after
	Until   time.Time // before
}

// TypesMatching lists the types that a name stands for: itself, or with a final * all that begin like it.
func TypesMatching(pattern string) []EventType {
	prefix, open := strings.CutSuffix(pattern, "*")
	return slices.DeleteFunc(EventTypes(), func(t EventType) bool {
		return string(t) != pattern && (!open || !strings.HasPrefix(string(t), prefix))
	})
}
