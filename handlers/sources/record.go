package sources

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/internal/config"
	"millrace/internal/document"
)

// Record is one thing that a source holds: a row, a line, a document. The flow's split may make several messages of it.
type Record struct {
	// Key is the same whenever this record is read, and differs from that of any other in the source.
	// It makes the message's id, unless the flow has one.
	Key string
	// Place, and Line if it is not zero, tell a person where the record is, such as "orders, row 17".
	Place string
	Line  int

	ContentType string // empty means JSON
	Body        []byte // the hub keeps it, so it must not be used again
	// Header holds what came with it, under canonical names, for the flow's keep_headers.
	Header http.Header
	// Traceparent and Tracestate are empty unless they are valid.
	Traceparent, Tracestate string

	// Fault, if set, says why the kind could not read the record. Body is then the record as it came.
	Fault error

	parsed *document.Document // spares intake reading Body again
}

// converter makes the events that bring one source's records in.
type converter struct {
	source  string
	actor   string
	flow    *config.Flow
	header  http.Header // for records that have none
	refused int         // how many could not be read
}

func newConverter(source string, flow *config.Flow) *converter {
	return &converter{source: source, actor: "source " + source, flow: flow, header: http.Header{intake.KeyHeader: {""}}}
}

// appendEvents adds a record's messages to events or, if it cannot be read, its inbox entry, and then says why.
func (c *converter) appendEvents(events []domain.Event, r *Record) (_ []domain.Event, fault error) {
	before, id := len(events), c.id(r.Key)
	if r.ContentType == "" {
		r.ContentType = domain.JSONContent
	}
	if fault = r.Fault; fault == nil {
		header := c.header
		if r.Header != nil {
			header = maps.Clone(r.Header)
			header[intake.KeyHeader] = []string{""}
		}
		header[intake.KeyHeader][0] = id
		request := intake.Request{ContentType: r.ContentType, Body: r.Body, Parsed: r.parsed, Header: header, Traceparent: r.Traceparent, Tracestate: r.Tracestate, Actor: c.actor}
		for event, err := range intake.Messages(c.flow, 0, request) {
			if fault = err; err == nil {
				events = append(events, event)
			}
		}
	}
	if fault != nil {
		c.refused++
		events = append(events[:before], c.unreadable(id, r, fault))
	}
	return events, fault
}

// longestKey leaves room in an id for the source's name and for suffixes.
const longestKey = intake.MaxNameBytes - 128

// id is part of the stored format: under another, records that were read before an upgrade would be taken twice.
func (c *converter) id(key string) string {
	if len(key) > longestKey || !domain.Storable(key) {
		key = fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	return c.source + ":" + key
}

// unreadable has an id of its own, which leaves the record's free for the corrected record.
func (c *converter) unreadable(id string, r *Record, fault error) domain.Event {
	body, digest := r.Body[:min(len(r.Body), document.MaxMessageBytes)], sha256.Sum256(r.Body)
	cause, line := causeOf(fault)
	place := r.Place
	if r.Line > 0 {
		place += ", line " + strconv.Itoa(r.Line+max(line-1, 0))
	} else if line > 1 {
		place += ", line " + strconv.Itoa(line)
	}
	data := &domain.MessageUnreadable{
		Origin: domain.Origin{Source: c.source, Place: domain.MakeStorable(place)}, Cause: domain.MakeStorable(cause),
		Arrival: domain.Arrival{Bytes: int32(len(body)), Envelope: &domain.Envelope{
			ContentType: domain.MakeStorable(r.ContentType), Headers: intake.KeptHeaders(c.flow, r.Header),
		}},
	}
	rand.Read(data.Seed[:])
	return domain.Event{Flow: c.flow.Name, ID: intake.UnreadableID(id, digest), Actor: c.actor, Data: data, Body: body}
}

// causeOf keeps the line within the record apart, so that like faults have one cause.
func causeOf(fault error) (cause string, line int) {
	if malformed, ok := errors.AsType[*document.Error](fault); ok {
		return malformed.Detail, malformed.Line
	}
	if invalid, ok := errors.AsType[*intake.InvalidError](fault); ok {
		return invalid.Detail, invalid.Line
	}
	return fault.Error(), 0
}
