package intake

import (
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

// Limits on one request, beyond those on its bytes.
const (
	MaxMessages = 1_000_000
	// maxStoredBytes bounds what split and kept headers can multiply a request into.
	maxStoredBytes = 4 * document.MaxRequestBytes
)

// Request is what a sender handed over.
type Request struct {
	ContentType string
	Body        []byte
	Header      http.Header
	// Parsed, if set, is Body as a source has read it already.
	Parsed *document.Document
	// Traceparent and Tracestate are empty unless they are valid.
	Traceparent, Tracestate string
	Actor                   string
	// Single refuses a request with any other number of messages than one, for a caller that waits.
	Single bool
	// Taken, if set, is called once the hub has no more need of Body, which may be long before the caller is answered.
	Taken func()
}

// Messages reads a request into the events that would accept its messages. It ends at the first fault.
func Messages(flow *config.Flow, version domain.Position, request Request) iter.Seq2[domain.Event, error] {
	return func(yield func(domain.Event, error) bool) {
		r := reader{flow: flow, version: version, request: request, env: expr.Env{Headers: KeptHeaders(flow, request.Header)}}
		for doc, err := range r.documents() {
			var event domain.Event
			if err == nil {
				event, err = r.message(doc)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
		if request.Single && r.count == 0 {
			yield(domain.Event{}, &InvalidError{Detail: notSingle})
		}
	}
}

const notSingle = "a caller can wait for exactly one message: send each in a request of its own"

type reader struct {
	flow     *config.Flow
	version  domain.Position
	request  Request
	env      expr.Env
	envelope *domain.Envelope
	// event is the CloudEvent being read, if any, which eventStart messages came before.
	event      *document.Event
	eventStart int
	count      int
	stored     int
}

// KeptHeaders picks the headers that a flow keeps.
func KeptHeaders(flow *config.Flow, header http.Header) map[string]string {
	var kept map[string]string
	for _, name := range flow.KeepHeaders {
		if values := header.Values(name); len(values) > 0 {
			if kept == nil {
				kept = map[string]string{}
			}
			// As the log will give it back, so that a call made after a restart has the same bytes.
			kept[name] = domain.MakeStorable(strings.Join(values, ", "))
		}
	}
	return kept
}

func (r *reader) documents() iter.Seq2[*document.Document, error] {
	whole := document.ReadKnowing(r.request.ContentType, r.request.Body, r.flow.Arrays, &r.flow.CSV)
	if r.request.Parsed != nil {
		whole = func(yield func(*document.Document, error) bool) { yield(r.request.Parsed, nil) }
	} else if document.HoldsEvents(r.request.ContentType, r.request.Header) {
		whole = r.eventData()
	}
	if r.flow.Split == nil {
		return whole
	}
	return func(yield func(*document.Document, error) bool) {
		for doc, err := range whole {
			if err != nil {
				yield(nil, err)
				return
			}
			for part, err := range r.flow.Split.Split(doc, &expr.Env{Message: doc, Headers: r.env.Headers}) {
				if err != nil {
					err = invalid(doc, "split", r.flow.Split, err)
				}
				if !yield(part, err) {
					return
				}
			}
		}
	}
}

func (r *reader) message(doc *document.Document) (domain.Event, error) {
	if err := r.measure(doc); err != nil {
		return domain.Event{}, err
	}
	r.env.Message = doc
	identity, err := Identify(r.flow, &r.env)
	if err != nil {
		if refusal, ok := errors.AsType[*InvalidError](err); ok && r.flow.Split != nil {
			refusal.Detail = fmt.Sprintf("message %d: %s", r.count, refusal.Detail)
		}
		return domain.Event{}, err
	}
	if r.event != nil {
		err = r.identifyEvent(&identity, doc.Line)
	} else if r.flow.ID == nil {
		identity.ID, err = r.keyedID()
	}
	if err != nil {
		return domain.Event{}, err
	}
	accepted := &domain.MessageAccepted{Arrival: domain.Arrival{Version: r.version, Sequence: identity.Sequence, Bytes: int32(len(doc.Bytes)), Envelope: r.envelopeOf(doc)}}
	rand.Read(accepted.Seed[:])
	if identity.ID != "" {
		accepted.Digest = doc.Digest()
	}
	return domain.Event{Flow: r.flow.Name, Group: identity.Group, ID: identity.ID, Actor: r.request.Actor, Data: accepted, Body: doc.Bytes}, nil
}

func (r *reader) measure(doc *document.Document) error {
	r.count++
	r.stored += len(doc.Bytes) + len(doc.ContentType) + len(r.request.Tracestate)
	for _, value := range r.env.Headers {
		r.stored += len(value)
	}
	switch {
	case r.request.Single && r.count > 1:
		return &InvalidError{Detail: notSingle}
	case r.count > MaxMessages:
		return &document.Error{Kind: document.TooLarge, Detail: "the request holds more than 1,000,000 messages: send them in several requests"}
	case r.stored > maxStoredBytes:
		return &document.Error{Kind: document.TooLarge, Detail: "the request's messages come to more than 256 MiB: send them in several requests"}
	default:
		return nil
	}
}

// envelopeOf is nil for plain JSON. The messages of a request share one.
func (r *reader) envelopeOf(doc *document.Document) *domain.Envelope {
	contentType := domain.MakeStorable(doc.ContentType)
	if contentType == domain.JSONContent {
		contentType = ""
	}
	if contentType == "" && r.env.Headers == nil && r.request.Traceparent == "" {
		return nil
	}
	if r.envelope == nil || r.envelope.ContentType != contentType {
		r.envelope = &domain.Envelope{ContentType: contentType, Headers: r.env.Headers, Traceparent: r.request.Traceparent, Tracestate: r.request.Tracestate}
	}
	return r.envelope
}
