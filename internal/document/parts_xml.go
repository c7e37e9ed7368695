package document

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

var declaredCharset = regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)`)

// XMLParts yields each outermost element of a local name as a document of its own, in UTF-8, with the
// namespaces that it inherits. An error is the last, and an *Error unless it is the source's.
func XMLParts(source io.Reader, element string) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		text, err := xmlAsUTF8(source)
		if err == nil {
			held := &heldText{source: text, line: 1}
			s := xmlSplitter{held: held, decoder: xml.NewDecoder(held)}
			s.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
			err = s.explain(s.split(element, yield))
		}
		if err != nil {
			yield(Part{}, err)
		}
	}
}

func xmlAsUTF8(source io.Reader) (io.Reader, error) {
	raw := bufio.NewReader(source)
	start, err := raw.Peek(raw.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	declared := declaredCharset.FindSubmatch(start) // there is none after a byte-order mark, which decides
	if declared == nil || bytes.HasPrefix(bytes.ToLower(declared[1]), []byte("utf-16")) {
		return withoutBOM(raw), nil
	}
	found, err := lookUpCharset(string(declared[1]))
	if err != nil {
		return nil, err
	}
	return found.NewDecoder().Reader(raw), nil
}

type xmlSplitter struct {
	held    *heldText
	decoder *xml.Decoder
	open    [][]xml.Attr // the namespaces that each enclosing element declares
}

func (s *xmlSplitter) split(element string, yield func(Part, error) bool) error {
	found, others := 0, 0
	for {
		s.held.forget(s.decoder.InputOffset())
		token, err := s.decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && found == 0 && others != 1: // a root alone is an empty export
			return malformed(1, "the file has no XML element <%s>; correct the file, or the source's element", element)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		switch token := token.(type) {
		case xml.EndElement:
			s.open = s.open[:len(s.open)-1]
		case xml.StartElement:
			if len(s.open) >= MaxDepth {
				return tooDeep(s.held.line)
			}
			if token.Name.Local != element {
				others, s.open = others+1, append(s.open, slices.DeleteFunc(token.Attr, func(a xml.Attr) bool { return !declaresNamespace(a) }))
				continue
			}
			if err := s.decoder.Skip(); err != nil {
				return err
			}
			found++
			line := s.held.line
			if !yield(Part{s.standalone(token, s.held.forget(s.decoder.InputOffset())), line}, nil) {
				return nil
			}
		}
	}
}

// explain makes an *Error of all that is wrong with the file itself, which the decoder does not always mark as syntax.
func (s *xmlSplitter) explain(err error) error {
	const advice = "invalid XML: %.200s; correct it, and check that the file was not cut off"
	if fault, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return malformed(fault.Line, advice, fault.Msg)
	}
	if _, explained := errors.AsType[*Error](err); err == nil || explained || s.held.failed {
		return err
	}
	return malformed(s.held.line, advice, strings.TrimPrefix(err.Error(), "xml: "))
}

func (s *xmlSplitter) standalone(start xml.StartElement, text []byte) []byte {
	nameEnd, declared := bytes.IndexAny(text, whiteSpace+"/>"), start.Attr
	out := bytes.NewBuffer(make([]byte, 0, len(text)))
	out.Write(text[:nameEnd])
	for _, enclosing := range slices.Backward(s.open) {
		for _, namespace := range enclosing {
			if !slices.ContainsFunc(declared, func(a xml.Attr) bool { return a.Name == namespace.Name }) {
				declared = append(declared, namespace)
				out.WriteString(" " + strings.TrimPrefix(namespace.Name.Space+":"+namespace.Name.Local, ":") + `="`)
				_ = xml.EscapeText(out, []byte(namespace.Value)) // a buffer takes everything
				out.WriteByte('"')
			}
		}
	}
	out.Write(text[nameEnd:])
	return out.Bytes()
}
