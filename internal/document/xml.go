package document

import (
	"cmp"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"hash"
	"io"
	"slices"
	"strings"
)

// maxNamespaceBytes bounds the work for each name, since a URI is written once and used by all.
const maxNamespaceBytes = 2048

// xmlReader builds the tree and the digest in one pass. It expands no entities but XML's own five.
type xmlReader struct {
	decoder    *xml.Decoder
	arrays     []string
	hash       hash.Hash
	form       []byte // not yet hashed
	characters []byte // since the last tag
	namespaces map[string][sha256.Size]byte
}

func (d *Document) parseXML() error {
	decoder, err := newXMLDecoder(d.ContentType, d.Bytes)
	if err != nil {
		return err
	}
	r := xmlReader{decoder: decoder, arrays: d.arrays, hash: sha256.New(), namespaces: map[string][sha256.Size]byte{}}
	root, err := r.document()
	if err != nil {
		return r.explain(err)
	}
	r.flush()
	d.value, d.built = root, true
	d.digest, d.digested = [16]byte(r.hash.Sum(nil)), true
	return nil
}

func (r *xmlReader) document() (Value, error) {
	var root map[string]any
	for {
		token, err := r.decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, malformed(r.line(), "the XML has no element; send a whole document")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		}
		switch token := token.(type) {
		case xml.CharData:
			if !isBlank(token) {
				return nil, malformed(r.line(), "there is text outside the root element; remove it or, if this is not XML, correct the Content-Type")
			}
		case xml.StartElement:
			if root != nil {
				return nil, malformed(r.line(), "a second root element <%.100s> starts here; send one XML document a request", token.Name.Local)
			}
			value, err := r.element(token, 1)
			if err != nil {
				return nil, err
			}
			root = r.addChild(nil, token.Name.Local, value)
		}
	}
}

func (r *xmlReader) element(start xml.StartElement, depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, tooDeep(r.line())
	}
	r.writeName('<', start.Name)
	members, err := r.attributes(start)
	if err != nil {
		return nil, err
	}
	var text []byte
	for hasChildren := false; ; {
		token, err := r.decoder.Token()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.CharData:
			r.characters = append(r.characters, token...)
		case xml.StartElement:
			hasChildren = true
			text = r.takeCharacters(text, hasChildren)
			child, err := r.element(token, depth+1)
			if err != nil {
				return nil, err
			}
			members = r.addChild(members, token.Name.Local, child)
		case xml.EndElement:
			text = r.takeCharacters(text, hasChildren)
			r.form = append(r.form, '>')
			if members == nil {
				return string(text), nil
			}
			if len(text) > 0 {
				members["#text"] = string(text)
			}
			return members, nil
		}
	}
}

func (r *xmlReader) attributes(start xml.StartElement) (map[string]any, error) {
	slices.SortFunc(start.Attr, func(a, b xml.Attr) int {
		return cmp.Or(strings.Compare(a.Name.Space, b.Name.Space), strings.Compare(a.Name.Local, b.Name.Local))
	})
	var members map[string]any
	for i, attribute := range start.Attr {
		name := attribute.Name
		if i > 0 && name == start.Attr[i-1].Name {
			return nil, malformed(r.line(), "duplicate attribute %.100q on <%.100s>, so its value is ambiguous; keep one of them", name.Local, start.Name.Local)
		}
		if declaresNamespace(attribute) {
			if len(attribute.Value) > maxNamespaceBytes {
				return nil, malformed(r.line(), "a namespace is longer than %d bytes; shorten it", maxNamespaceBytes)
			}
			continue
		}
		r.writeName('@', name)
		r.form = appendText(r.form, []byte(attribute.Value))
		members = addMember(members, "@"+name.Local, attribute.Value)
	}
	return members, nil
}

// takeCharacters moves the characters since the last tag to text, unless they are only layout.
func (r *xmlReader) takeCharacters(text []byte, besideElements bool) []byte {
	run := r.characters
	r.characters = r.characters[:0]
	if len(run) == 0 || besideElements && isBlank(run) {
		return text
	}
	r.form = appendText(append(r.form, '"'), run)
	return append(text, run...)
}

func (r *xmlReader) addChild(members map[string]any, name string, child Value) map[string]any {
	if _, seen := members[name]; !seen && slices.Contains(r.arrays, name) {
		child = []any{child}
	}
	return addMember(members, name, child)
}

// addMember gathers the values of a repeated name in an array.
func addMember(members map[string]any, name string, value Value) map[string]any {
	if members == nil {
		members = map[string]any{}
	}
	switch earlier := members[name].(type) {
	case nil:
		members[name] = value
	case []any:
		members[name] = append(earlier, value)
	default:
		members[name] = []any{earlier, value}
	}
	return members
}

func (r *xmlReader) writeName(tag byte, name xml.Name) {
	r.flush()
	namespace, known := r.namespaces[name.Space]
	if !known {
		namespace = sha256.Sum256([]byte(name.Space))
		r.namespaces[name.Space] = namespace
	}
	r.form = append(append(r.form, tag), namespace[:]...)
	r.form = appendText(r.form, []byte(name.Local))
}

func (r *xmlReader) flush() {
	r.hash.Write(r.form)
	r.form = r.form[:0]
}

func (r *xmlReader) line() int {
	line, _ := r.decoder.InputPos()
	return line
}

func (r *xmlReader) explain(err error) *Error {
	if problem, ok := errors.AsType[*Error](err); ok {
		return problem
	}
	cause, fix := err.Error(), "correct it and send it again"
	if fault, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = fault.Msg
	}
	switch {
	case strings.Contains(cause, "invalid UTF-8"):
		fix = "save it as UTF-8, or name its real charset in the XML declaration and in any charset of the Content-Type"
	case strings.Contains(cause, "character entity"):
		fix = "entities are not expanded, so write the character itself, and & as &amp;"
	case strings.Contains(cause, "unexpected EOF"):
		fix = "check that it was not cut off, and that every element is closed"
	}
	return malformed(r.line(), "invalid XML: %.200s; %s", strings.ToValidUTF8(cause, "?"), fix)
}

func declaresNamespace(a xml.Attr) bool {
	return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}
}
