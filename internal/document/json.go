package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errTooDeep          = errors.New("nested too deeply")
	errSeveralDocuments = errors.New("several documents")
)

// jsonReader walks one JSON text. Its decoder refuses duplicate keys and invalid UTF-8.
type jsonReader struct {
	source   bytes.Buffer // the decoder reads a Buffer's bytes in place
	decoder  jsontext.Decoder
	unquoted []byte
	form     canonicalForm
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

// maxPooledBytes keeps the buffers that a large document needed out of the pool.
const maxPooledBytes = 256 << 10

// walkJSON calls visit to consume the one value that text must hold.
func walkJSON[T any](text []byte, visit func(*jsonReader) (T, error)) (T, error) {
	r := jsonReaders.Get().(*jsonReader)
	r.source = *bytes.NewBuffer(text)
	r.decoder.Reset(&r.source)
	result, err := visit(r)
	if err == nil {
		err = r.end(text)
	}
	if err == nil && len(text) <= maxPooledBytes {
		// Let go of text, which may be a slice of a far larger request.
		r.source = bytes.Buffer{}
		r.decoder.Reset(&r.source)
		jsonReaders.Put(r)
	}
	return result, err
}

func (r *jsonReader) end(text []byte) error {
	rest := bytes.TrimLeft(text[r.decoder.InputOffset():], whiteSpace)
	if len(rest) == 0 {
		return nil
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	return &jsontext.SyntacticError{ByteOffset: int64(len(text) - len(rest)), Err: errSeveralDocuments}
}

// each calls visit for every element or member of the array or object that comes next.
func (r *jsonReader) each(closer jsontext.Kind, visit func() error) error {
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	if r.decoder.StackDepth() > MaxDepth {
		return &jsontext.SyntacticError{ByteOffset: r.decoder.InputOffset(), Err: errTooDeep}
	}
	for r.decoder.PeekKind() != closer {
		if err := visit(); err != nil {
			return err
		}
	}
	_, err := r.decoder.ReadToken()
	return err
}

// scalar reads a string's content or another scalar's literal, valid until the next read.
func (r *jsonReader) scalar() ([]byte, error) {
	raw, err := r.decoder.ReadValue()
	switch {
	case err != nil || raw[0] != '"':
		return raw, err
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1], nil
	}
	r.unquoted, err = jsontext.AppendUnquote(r.unquoted[:0], raw)
	return r.unquoted, err
}

func isJSON(text []byte) bool {
	_, err := walkJSON(text, func(r *jsonReader) (struct{}, error) { return struct{}{}, r.skip() })
	return err == nil
}

// skip is the decoder's SkipValue with our limit on depth.
func (r *jsonReader) skip() error {
	switch r.decoder.PeekKind() {
	case '[':
		return r.each(']', r.skip)
	case '{':
		return r.each('}', r.skip)
	default:
		_, err := r.decoder.ReadValue()
		return err
	}
}

func jsonTree(text []byte) (Value, error) {
	value, err := walkJSON(text, (*jsonReader).tree)
	if err != nil {
		return nil, explainJSON(err, text, 1, jsonFormat)
	}
	return value, nil
}

func (r *jsonReader) tree() (Value, error) {
	switch kind := r.decoder.PeekKind(); kind {
	case '[':
		elements := []any{}
		err := r.each(']', func() error {
			element, err := r.tree()
			elements = append(elements, element)
			return err
		})
		return elements, err
	case '{':
		members := map[string]any{}
		err := r.each('}', func() error {
			raw, err := r.scalar()
			if err != nil {
				return err
			}
			key := string(raw)
			members[key], err = r.tree()
			return err
		})
		return members, err
	case '"':
		text, err := r.scalar()
		return string(text), err
	case '0':
		digits, err := r.scalar()
		return json.Number(digits), err
	case 't', 'f':
		return kind == 't', r.skip()
	default:
		return nil, r.skip()
	}
}

// explainJSON turns a decoder's error about text, which starts at line, into cause and fix.
func explainJSON(err error, text []byte, line int, format format) *Error {
	fault := &jsontext.SyntacticError{Err: err}
	errors.As(err, &fault)
	offset := min(int(fault.ByteOffset), len(text))
	before, rest := text[:offset], text[offset:]
	line += bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	next, width := utf8.DecodeRune(rest)

	switch {
	case errors.Is(err, errTooDeep):
		return tooDeep(line)
	case hasUTF16BOM(text):
		return malformed(line, "the text is UTF-16, and JSON must be UTF-8; save it as UTF-8")
	case errors.Is(err, errSeveralDocuments) && format == ndjsonFormat:
		return malformed(line, "a second document starts at column %d; end each document with a line feed", column)
	case errors.Is(err, errSeveralDocuments):
		return malformed(line, "a second document starts here, and application/json holds one; to send one a line, use application/x-ndjson")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return malformed(line, "duplicate key %.100q in one object, so its value is ambiguous; keep one of them", fault.JSONPointer.LastToken())
	case next == utf8.RuneError && width == 1:
		return malformed(line, "invalid UTF-8 (byte 0x%02X) at column %d; save the text as UTF-8", rest[0], column)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return malformed(line, "the JSON ends before it is complete; check that it was not cut off, and that quotes and brackets are closed")
	case bytes.HasPrefix(bytes.TrimLeft(text, whiteSpace), []byte("<")):
		return malformed(line, "this starts like XML, not JSON; send XML as application/xml")
	}
	return malformed(line, "invalid JSON at column %d: %.200s; correct it and send it again", column, fault.Err.Error())
}
