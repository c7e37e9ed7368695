// Package document reads JSON, NDJSON, XML, CSV and CloudEvents into messages. Only CSV does not keep its bytes.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// The limits on what the hub accepts.
const (
	MaxMessageBytes = 16 << 20
	MaxRequestBytes = 64 << 20
	MaxDepth        = 200
)

// Document is one message or reply. It caches what it parses, so it is not for concurrent use.
type Document struct {
	Bytes       []byte
	ContentType string
	// Line is where the document starts in its request, from 1. It is 0 for a stored document.
	Line int

	arrays   []string
	build    func() (Value, error)
	size     int
	value    Value
	err      error
	digest   [16]byte
	syntax   syntax
	built    bool
	digested bool
}

// Value is a document as a tree: nil, bool, json.Number, string, []any or map[string]any.
type Value = any

type syntax uint8

const (
	unexamined syntax = iota
	validJSON
	notJSON
)

// Stored wraps bytes from the log or a backend's reply, and parses nothing until it is asked to.
// As a value, an empty body is null, valid JSON is JSON whatever its content type, well-formed
// XML is XML unless it is labelled as HTML, and anything else is its text.
func Stored(contentType string, body []byte, arrays []string) *Document {
	return &Document{Bytes: body, ContentType: contentType, arrays: arrays}
}

// Composed returns a document without bytes, whose value is built on first use
// from about size bytes of other documents.
func Composed(size int, build func() (Value, error)) *Document {
	return &Document{ContentType: jsonType, build: build, size: size, syntax: notJSON}
}

// Size is the number of bytes that the document's value is made from.
func (d *Document) Size() int { return len(d.Bytes) + d.size }

// RawJSON returns the document's own bytes, less any byte-order mark, if they are valid JSON.
func (d *Document) RawJSON() ([]byte, bool) {
	text := bytes.TrimPrefix(d.Bytes, utf8BOM)
	if d.syntax == unexamined {
		d.syntax = notJSON
		if isJSON(text) {
			d.syntax = validJSON
		}
	}
	if d.syntax != validJSON {
		return nil, false
	}
	return text, true
}

// JSON returns the document as JSON text: its own bytes when it is JSON.
func (d *Document) JSON() ([]byte, error) {
	if text, ok := d.RawJSON(); ok {
		return text, nil
	}
	value, err := d.Value()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("write the document as JSON: %w", err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}

// Value returns the document as a tree, which is shared between calls and must not be changed.
// It fails only for nesting past MaxDepth.
func (d *Document) Value() (Value, error) {
	if !d.built {
		d.value, d.err = d.parse()
		d.built = true
	}
	return d.value, d.err
}

func (d *Document) parse() (Value, error) {
	if d.build != nil {
		return d.build()
	}
	text := bytes.TrimPrefix(d.Bytes, utf8BOM)
	if isBlank(text) {
		return nil, nil
	}
	value, err := jsonTree(text)
	if err == nil || isTooDeep(err) {
		return value, err
	}
	if !strings.EqualFold(mediaType(d.ContentType), "text/html") {
		if err := d.parseXML(); err == nil || isTooDeep(err) {
			return d.value, err
		}
	}
	return decodeText(d.ContentType, d.Bytes), nil
}

func isTooDeep(err error) bool {
	var problem *Error
	return errors.As(err, &problem) && problem.Kind == TooDeep
}

const whiteSpace = " \t\r\n"

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, whiteSpace)) == 0 }
