package domain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Position is an event's place in the log. Positions start at 1 and have no holes.
type Position int64

// Number names a message: it is the position of the event that brought it in.
type Number int64

// EventType names a kind of fact, such as "message.accepted".
type EventType string

// EventVersion is the layout of the events that this build writes.
const EventVersion = 1

// Event is one immutable fact. The log assigns Position and Time, and the
// Message of an event that brings a message in.
type Event struct {
	Position Position
	Time     Time
	Message  Number
	Flow     string
	Group    string
	ID       string // on events from intake, and on those that free an identity
	Actor    string // who asked; empty when the hub acted by itself
	Data     Data
	Body     []byte // a document, a reply or a quoted error; Apply never reads it
}

// Data is what an event says beyond its subject.
type Data interface{ Type() EventType }

var decoders = map[EventType]func([]byte) (Data, error){}

// asWritten reads what encoding/json wrote. Its successor does that several times as fast, which sets the pace of a replay.
var asWritten = jsonv1.FormatDurationAsNano(true)

func register[D any, P interface {
	*D
	Data
}]() {
	decoders[P(new(D)).Type()] = func(text []byte) (Data, error) {
		data := P(new(D))
		return data, json.Unmarshal(text, data, asWritten)
	}
}

// EventTypes lists every type of event, in alphabetical order.
func EventTypes() []EventType { return slices.Sorted(maps.Keys(decoders)) }

// DecodeData reads an event's data as the log stores it.
func DecodeData(eventType EventType, version int, text []byte) (Data, error) {
	decode, known := decoders[eventType]
	if !known || version != EventVersion {
		return nil, fmt.Errorf("event %s, version %d, was written by a newer Millrace: upgrade this one", eventType, version)
	}
	return decode(text)
}

// Reasoned is the part of an event that a person may have explained.
type Reasoned struct {
	Reason string `json:"reason,omitempty"`
}

// Content points at a body in the log.
type Content struct {
	Position Position `json:"position"`
	Type     string   `json:"type,omitempty"`
}

// Storable reports whether the log's text columns can hold a name or an id.
func Storable(text string) bool { return utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 }

// MakeStorable replaces what [Storable] objects to, in text that came from outside.
func MakeStorable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
