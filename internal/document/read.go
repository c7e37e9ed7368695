package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"
)

const jsonType = "application/json"

type format uint8

const (
	unsupportedFormat format = iota
	jsonFormat
	ndjsonFormat
	xmlFormat
	csvFormat
)

func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.TrimSpace(name)
}

func formatOf(contentType string) format {
	switch name := strings.ToLower(mediaType(contentType)); {
	case strings.HasPrefix(name, "application/cloudevents"):
		// Taking the envelope for the message would give it the wrong identity and content.
		return unsupportedFormat
	case name == jsonType, strings.HasSuffix(name, "+json"):
		return jsonFormat
	case name == "application/x-ndjson", name == "application/ndjson":
		return ndjsonFormat
	case name == "application/xml", name == "text/xml", strings.HasSuffix(name, "+xml"):
		return xmlFormat
	case name == "text/csv", name == "text/tab-separated-values":
		return csvFormat
	}
	return unsupportedFormat
}

// Supported reports whether Read understands the content type.
func Supported(contentType string) bool { return formatOf(contentType) != unsupportedFormat }

// Read validates a request's body and yields its messages, whose bytes are slices of body, except in CSV.
// It ends at the first fault, which is an *Error. The XML elements named in arrays are
// arrays even when they occur once.
func Read(contentType string, body []byte, arrays []string) iter.Seq2[*Document, error] {
	return ReadKnowing(contentType, body, arrays, &CSV{})
}

// ReadKnowing is [Read] for a reader that knows something of its CSV.
func ReadKnowing(contentType string, body []byte, arrays []string, known *CSV) iter.Seq2[*Document, error] {
	return func(yield func(*Document, error) bool) {
		switch format := formatOf(contentType); {
		case format == unsupportedFormat:
			yield(nil, &Error{Kind: Unsupported, Detail: fmt.Sprintf(
				"the content type %.100q is not supported; set Content-Type to application/json, application/x-ndjson, application/xml or text/csv",
				contentType)})
		case len(body) > MaxRequestBytes:
			yield(nil, &Error{Kind: TooLarge, Detail: fmt.Sprintf(
				"the request is over the limit of %d MiB; send it as several smaller requests", MaxRequestBytes>>20)})
		case isBlank(bytes.TrimPrefix(body, utf8BOM)):
			yield(nil, malformed(1, "the body is empty; send a document"))
		case format == csvFormat:
			readRows(contentType, body, *known, yield)
		case format == xmlFormat:
			yield(readXML(contentType, body, arrays))
		case format == jsonFormat:
			yield(readJSON(contentType, bytes.TrimPrefix(body, utf8BOM), 1, jsonFormat))
		default:
			readLines(body, yield)
		}
	}
}

// ParseJSON validates one JSON message that starts at the given line, as Read does.
func ParseJSON(text []byte, line int) (*Document, error) {
	return readJSON(jsonType, text, line, jsonFormat)
}

func readLines(body []byte, yield func(*Document, error) bool) {
	number, found := 0, false
	for line := range bytes.Lines(body) {
		number++
		// Files joined end to end have a byte-order mark in the middle too.
		line = bytes.TrimRight(bytes.TrimPrefix(line, utf8BOM), "\r\n")
		if isBlank(line) {
			continue
		}
		message, err := readJSON(jsonType, line, number, ndjsonFormat)
		if err != nil && !found && len(body) <= MaxMessageBytes && isJSON(bytes.TrimPrefix(body, utf8BOM)) {
			err = malformed(number, "the body is one JSON document spread over several lines; send it as application/json")
		}
		if !yield(message, err) || err != nil {
			return
		}
		found = true
	}
	if !found {
		yield(nil, malformed(1, "every line is blank; send a document"))
	}
}

func readRows(contentType string, body []byte, known CSV, yield func(*Document, error) bool) {
	known.Charset = cmp.Or(charsetParameter(contentType), known.Charset)
	found := false
	for row, err := range ReadCSV(bytes.NewReader(body), known) {
		if found = true; !yield(row, err) || err != nil {
			return
		}
	}
	if !found {
		yield(nil, malformed(1, "there is no row below a header; send a row of column names, and then one for each message"))
	}
}

func readJSON(contentType string, text []byte, line int, format format) (*Document, error) {
	if len(text) > MaxMessageBytes {
		return nil, tooLarge(line, len(text))
	}
	digest, err := digestJSON(text)
	if err != nil {
		return nil, explainJSON(err, text, line, format)
	}
	return &Document{
		Bytes: text[:len(text):len(text)], ContentType: contentType, Line: line,
		syntax: validJSON, digest: digest, digested: true,
	}, nil
}

func readXML(contentType string, body []byte, arrays []string) (*Document, error) {
	if len(body) > MaxMessageBytes {
		return nil, tooLarge(1, len(body))
	}
	message := &Document{Bytes: body, ContentType: contentType, Line: 1, arrays: arrays, syntax: notJSON}
	if err := message.parseXML(); err != nil {
		return nil, err
	}
	return message, nil
}

// ReadOne makes one message of an event's data or an edit, whatever its type, and validates JSON and XML. No data is null.
func ReadOne(contentType string, data []byte, arrays []string, line int) (doc *Document, err error) {
	switch {
	case len(data) == 0:
		return readJSON(jsonType, []byte("null"), line, jsonFormat)
	case len(data) > MaxMessageBytes:
		return nil, tooLarge(line, len(data))
	case isJSONType(contentType), contentType == "" && isJSON(data):
		return readJSON(cmp.Or(contentType, jsonType), bytes.TrimPrefix(data, utf8BOM), line, jsonFormat)
	case formatOf(contentType) == xmlFormat:
		doc, err = readXML(contentType, data, arrays)
	default:
		doc = Stored(cmp.Or(contentType, "application/octet-stream"), data, arrays)
	}
	if fault, ok := errors.AsType[*Error](err); ok {
		fault.Line += line - 1
		return nil, fault
	}
	doc.Line = line
	return doc, nil
}

func isJSONType(contentType string) bool {
	name := strings.ToLower(mediaType(contentType))
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}
