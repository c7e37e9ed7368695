// Package export writes events for other systems: as NDJSON, CloudEvents or CSV.
package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"millrace/domain"
	"millrace/internal/wire"
)

// Format is a way to write events.
type Format string

// The formats. CloudEvents are in their JSON format, one a line.
const (
	NDJSON      Format = "ndjson"
	CloudEvents Format = "cloudevents"
	CSV         Format = "csv"
)

// Formats lists them all.
func Formats() []Format { return []Format{NDJSON, CloudEvents, CSV} }

// Encoder writes one hub's events.
type Encoder struct {
	Format Format
	Hub    string // the hub's id
	Bodies bool   // whether CSV has columns for them
}

// ContentType is the media type of the whole export.
func (e Encoder) ContentType() string {
	if e.Format == CSV {
		return "text/csv; charset=utf-8"
	}
	return "application/x-ndjson"
}

// Begin writes what comes before the first event.
func (e Encoder) Begin(out *bytes.Buffer) error {
	if e.Format == CSV {
		return writeHeader(out, e.Bodies)
	}
	return nil
}

// Write writes events, each ending in a line break.
func (e Encoder) Write(out *bytes.Buffer, records []domain.Record) error {
	if e.Format == CSV {
		return writeRows(out, records, e.Bodies)
	}
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	for _, r := range records {
		var err error
		if e.Format == CloudEvents {
			err = lines.Encode(cloudEventOf(e.Hub, r))
		} else {
			err = lines.Encode(lineOf(r))
		}
		if err != nil {
			return fmt.Errorf("encode event %d: %w", r.Position, err)
		}
	}
	return nil
}

// line is an event as the API shows it, and its body. Even a JSON body is a
// string here: inlined, it would lose its white space, or break the line.
type line struct {
	wire.Event
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"body_base64,omitempty"`
}

func lineOf(r domain.Record) line {
	l := line{Event: wire.EventOf(r)}
	l.Body, l.BodyBase64 = textOrBytes(r.Body)
	return l
}

func textOrBytes(body []byte) (text string, binary []byte) {
	if utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 {
		return string(body), nil
	}
	return "", body
}
