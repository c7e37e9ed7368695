package document

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

// The content types of CloudEvents' structured and batch modes.
const (
	EventType      = "application/cloudevents+json"
	EventBatchType = "application/cloudevents-batch+json"
)

// maxAttributeBytes bounds an event's attributes, which stay in memory until its message ends.
const maxAttributeBytes = 16 << 10

// Event is a CloudEvent. Its attributes are text, so that they are the same in every mode.
type Event struct {
	Attributes map[string]string
	Data       *Document
}

// HoldsEvents reports whether a request is in one of the modes of CloudEvents.
func HoldsEvents(contentType string, header http.Header) bool {
	return isEventFormat(contentType) || header["Ce-Specversion"] != nil || header["Ce-Id"] != nil
}

func isEventFormat(contentType string) bool {
	const family = "application/cloudevents"
	return len(contentType) >= len(family) && strings.EqualFold(contentType[:len(family)], family)
}

// ReadEvents yields the CloudEvents of a request. It ends at the first fault, which is an *Error.
func ReadEvents(contentType string, header http.Header, body []byte, arrays []string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		switch name := strings.ToLower(mediaType(contentType)); {
		case name == EventType || name == EventBatchType:
			readStructured(bytes.TrimPrefix(body, utf8BOM), name == EventBatchType, arrays, yield)
		case isEventFormat(contentType):
			yield(Event{}, &Error{Kind: Unsupported, Detail: fmt.Sprintf(
				"the event format %.100q is not supported; send %s, %s or binary mode", contentType, EventType, EventBatchType)})
		default:
			yield(readBinary(contentType, header, body, arrays))
		}
	}
}

func readBinary(contentType string, header http.Header, body []byte, arrays []string) (Event, error) {
	attributes := map[string]string{}
	for name, values := range header {
		if name, found := strings.CutPrefix(strings.ToLower(name), "ce-"); found {
			if len(values) != 1 {
				return Event{}, malformed(0, "the header ce-%.100s comes %d times, so its value is ambiguous; send it once", name, len(values))
			}
			attributes[name] = decodeAttribute(values[0])
		}
	}
	if contentType != "" {
		attributes["datacontenttype"] = contentType
	}
	if err := checkAttributes(attributes, 0); err != nil {
		return Event{}, err
	}
	data, err := ReadOne(contentType, body, arrays, 1)
	return Event{attributes, data}, err
}

var quotedPair = regexp.MustCompile(`\\(.)`)

// decodeAttribute undoes the quoting and percent-encoding of the HTTP binding.
func decodeAttribute(value string) string {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = quotedPair.ReplaceAllString(value[1:len(value)-1], "$1")
	}
	return percentDecoded(value)
}

// percentDecoded keeps text such as 100%, since Go's own SDK encodes nothing.
func percentDecoded(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	return text
}

// Identity is the event's source and id, with a space between. It is stored, so it must never change.
func (e Event) Identity() string {
	// A source is a URI, which senders encode to different depths.
	return strings.ReplaceAll(percentDecoded(e.Attributes["source"]), " ", "%20") + " " + e.Attributes["id"]
}

func readStructured(body []byte, batch bool, arrays []string, yield func(Event, error) bool) {
	line, counted := 1, 0
	errDeclined := errors.New("no more events are wanted")
	one := func(r *jsonReader) error {
		rest := bytes.TrimLeft(body[r.decoder.InputOffset():], whiteSpace+",")
		line, counted = line+bytes.Count(body[counted:len(body)-len(rest)], []byte("\n")), len(body)-len(rest)
		event, err := r.event(body, line, arrays)
		if err == nil && !yield(event, nil) {
			return errDeclined
		}
		return err
	}
	_, err := walkJSON(body, func(r *jsonReader) (none struct{}, err error) {
		switch {
		case !batch:
			return none, one(r)
		case r.decoder.PeekKind() != '[':
			return none, malformed(1, "a batch of events is a JSON array; send one event as %s", EventType)
		}
		return none, r.each(']', func() error { return one(r) })
	})
	if fault, explained := errors.AsType[*Error](err); explained {
		yield(Event{}, fault)
	} else if err != nil && !errors.Is(err, errDeclined) {
		yield(Event{}, explainJSON(err, body, 1, jsonFormat))
	}
}

// event reads the JSON format. Data that is JSON stays a slice of body.
func (r *jsonReader) event(body []byte, line int, arrays []string) (Event, error) {
	if kind := r.decoder.PeekKind(); kind != '{' && kind != 0 {
		return Event{}, malformed(line, "an event is a JSON object; send an array of them as %s", EventBatchType)
	}
	attributes := map[string]string{}
	var data []byte
	err := r.each('}', func() error {
		key, err := r.scalar()
		if err != nil {
			return err
		}
		switch name, kind := string(key), r.decoder.PeekKind(); {
		case kind == 'n':
			return r.skip()
		case name == "data":
			start := r.decoder.InputOffset()
			err = r.skip()
			data = bytes.TrimLeft(body[start:r.decoder.InputOffset()], whiteSpace+":")
		case kind == '{' || kind == '[':
			return malformed(line, "the attribute %.100q is an object or array; move it into data", name)
		default:
			var text []byte
			text, err = r.scalar()
			attributes[name] = string(text)
		}
		return err
	})
	if err != nil {
		return Event{}, err
	}
	contentType, data, err := unwrapData(attributes, data, line)
	if err == nil {
		err = checkAttributes(attributes, line)
	}
	if err != nil {
		return Event{}, err
	}
	doc, err := ReadOne(contentType, data, arrays, line)
	return Event{attributes, doc}, err
}

// unwrapData gives the content type and bytes that binary mode would carry.
func unwrapData(attributes map[string]string, data []byte, line int) (string, []byte, error) {
	contentType := cmp.Or(attributes["datacontenttype"], jsonType)
	encoded, isEncoded := attributes["data_base64"]
	delete(attributes, "data_base64")
	switch {
	case isEncoded && data != nil:
		return "", nil, malformed(line, "the event has both data and data_base64; keep one of them")
	case isEncoded:
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return "", nil, malformed(line, "data_base64 is not base64 (%v); encode it, with padding", err)
		}
		return attributes["datacontenttype"], decoded, nil
	case data == nil || isJSONType(contentType):
		return contentType, data, nil
	case data[0] != '"':
		return "", nil, malformed(line, "data of the type %.100q must be a JSON string; correct it, or datacontenttype", contentType)
	}
	text, err := walkJSON(data, func(r *jsonReader) ([]byte, error) {
		text, err := r.scalar()
		return bytes.Clone(text), err
	})
	// Whatever charset the text claims, JSON has carried it as UTF-8.
	return mediaType(contentType) + "; charset=utf-8", text, err
}

var attributeName = regexp.MustCompile(`^[a-z0-9]+$`)

func checkAttributes(attributes map[string]string, line int) error {
	for _, name := range [...]string{"specversion", "id", "source", "type"} {
		if attributes[name] == "" {
			return malformed(line, "the event has no %s, which every CloudEvent needs; add it, in binary mode as the header ce-%[1]s", name)
		}
	}
	if version := attributes["specversion"]; version != "1.0" {
		return malformed(line, "the event's specversion is %.20q; send CloudEvents 1.0", version)
	}
	size := 0
	for name, value := range attributes {
		switch size += len(name) + len(value); {
		case !attributeName.MatchString(name):
			return malformed(line, "%.100q cannot name an attribute; use only a to z and digits", name)
		case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
			return malformed(line, "the attribute %.100s holds a NUL character or is not UTF-8; send plain text, in a header percent-encoded", name)
		case size > maxAttributeBytes:
			return &Error{Kind: TooLarge, Line: line, Detail: "the event's attributes come to more than 16 KiB; move the large ones into data"}
		}
	}
	return nil
}
