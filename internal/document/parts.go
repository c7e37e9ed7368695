package document

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Part is one record of a file that may be too large to hold. It has not been validated.
type Part struct {
	Bytes []byte
	Line  int
}

func withoutBOM(source io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), 64<<10)
}

// Lines yields the lines that are not blank. One that is over the limit is cut just past it.
func Lines(source io.Reader) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		text, lineEnd := withoutBOM(source), byte('\n')
		start, err := text.Peek(text.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			yield(Part{}, err)
			return
		}
		if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(start, "\r"), '\r') >= 0 {
			lineEnd = '\r'
		}
		for number, ended := 1, false; !ended; number++ {
			var line []byte
			err := bufio.ErrBufferFull
			for errors.Is(err, bufio.ErrBufferFull) {
				var piece []byte
				if piece, err = text.ReadSlice(lineEnd); len(line) <= MaxMessageBytes {
					line = append(line, piece...)
				}
			}
			if ended = err != nil; ended && !errors.Is(err, io.EOF) {
				yield(Part{}, err)
				return
			}
			line = bytes.TrimRight(bytes.TrimPrefix(line, utf8BOM), "\r\n")
			if !isBlank(line) && !yield(Part{line, number}, nil) {
				return
			}
		}
	}
}

// heldText remembers what has been read since the end of the last part, within a limit.
type heldText struct {
	source io.Reader
	text   []byte
	offset int64 // of text in the file
	line   int   // on which text starts
	failed bool  // reading the source has
}

// maxHeldBytes leaves room for a parser that reads ahead of the largest message.
var maxHeldBytes = 3 * MaxMessageBytes

func (h *heldText) Read(into []byte) (int, error) {
	if len(h.text) > maxHeldBytes {
		return 0, &Error{Kind: TooLarge, Line: h.line, Detail: "a record is over the limit of 16 MiB; if it holds many, name them with the source's element"}
	}
	n, err := h.source.Read(into)
	h.text, h.failed = append(h.text, into[:n]...), h.failed || (err != nil && !errors.Is(err, io.EOF))
	return n, err
}

// forget drops the text before an offset, and returns it.
func (h *heldText) forget(offset int64) []byte {
	gone := h.text[:min(max(offset-h.offset, 0), int64(len(h.text)))]
	h.text, h.offset, h.line = h.text[len(gone):], h.offset+int64(len(gone)), h.line+bytes.Count(gone, []byte("\n"))
	return gone
}

var errEnough = errors.New("no more parts are wanted")

// JSONParts yields a file's top-level values: with elements, those of an array one by one; with a key,
// only what an object has under it. An error is the last, and an *Error unless it is the source's.
func JSONParts(source io.Reader, key string, elements bool) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		held := &heldText{source: withoutBOM(source), line: 1}
		// These two spoil only their own record, which is refused when it is validated.
		s := jsonSplitter{held: held, yield: yield, decoder: jsontext.NewDecoder(held, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
		var err error
		for err == nil {
			if key == "" {
				err = s.value(elements)
			} else {
				err = s.member(key)
			}
		}
		if refusal, ok := errors.AsType[*Error](err); ok {
			err = refusal
		} else if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			held.forget(fault.ByteOffset)
			err = malformed(held.line, "invalid JSON: %.200s; correct it, and check that the file was not cut off", fault.Err.Error())
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, errEnough) {
			yield(Part{}, err)
		}
	}
}

type jsonSplitter struct {
	held    *heldText
	decoder *jsontext.Decoder
	yield   func(Part, error) bool
}

func (s *jsonSplitter) value(elements bool) error {
	if elements && s.decoder.PeekKind() == '[' {
		return s.each(']', func() error { return s.value(false) })
	}
	value, err := s.decoder.ReadValue()
	if err != nil {
		return err
	}
	s.held.forget(s.decoder.InputOffset() - int64(len(value)))
	if !s.yield(Part{bytes.Clone(value), s.held.line}, nil) {
		return errEnough
	}
	return nil
}

func (s *jsonSplitter) each(end jsontext.Kind, read func() error) error {
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != end {
		err = read()
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}

func (s *jsonSplitter) member(key string) (err error) {
	found := false
	if s.decoder.PeekKind() != '{' {
		_, err = s.decoder.ReadToken()
	} else {
		err = s.each('}', func() error {
			name, err := s.decoder.ReadToken()
			if err != nil {
				return err
			}
			if name.String() != key {
				return s.decoder.SkipValue()
			}
			found = true
			return s.value(true)
		})
	}
	if err == nil && !found {
		return malformed(s.held.line, "the JSON is no object with the key %q; correct the file, or the source's element", key)
	}
	return err
}
