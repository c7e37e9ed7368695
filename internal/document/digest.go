package document

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Digest identifies the document's content. Digests are stored for ever, so this definition
// must never change.
//
// The digest is the first 16 bytes of the SHA-256 of a canonical form. Below, text(x) is the
// length of x in bytes, as an unsigned LEB128 varint, followed by x in UTF-8.
//
// JSON:
//
//	null, true, false   'n', 't', 'f'
//	number              '0' text(the literal as written, so 1.0 differs from 1)
//	string              '"' text(the string, unescaped)
//	array               '[' elements ']'
//	object              '{' members '}', each member the form of its key and then of its value,
//	                    in bytewise order of those forms. If that comes to more than 64 bytes,
//	                    braces included, the form is '#' and their SHA-256 instead.
//
// XML, where name is the SHA-256 of the namespace's URI followed by text(the local name):
//
//	element             '<' name attributes content '>'
//	attribute           '@' name text(value), in order of URI and then of local name
//	characters          '"' text(all the characters between two tags, CDATA included)
//
// Namespace declarations and prefixes, comments, processing instructions and the DOCTYPE are
// left out. So are empty runs of characters, and runs of white space in an element that has
// child elements.
//
// An empty stored document has the form of null. One that is neither JSON nor XML has the
// form '?' followed by its bytes.
func (d *Document) Digest() [16]byte {
	if !d.digested {
		d.digest, d.digested = d.digestStored(), true
	}
	return d.digest
}

func (d *Document) digestStored() [16]byte {
	if _, ok := d.RawJSON(); !ok {
		switch value, err := d.Value(); {
		case d.digested: // parsing XML digests it
			return d.digest
		case err == nil && value == nil:
			return digestOf([]byte{'n'})
		}
	}
	if digest, err := digestJSON(bytes.TrimPrefix(d.Bytes, utf8BOM)); err == nil {
		return digest
	}
	return digestOf(append([]byte{'?'}, d.Bytes...))
}

func digestOf(form []byte) [16]byte {
	sum := sha256.Sum256(form)
	return [16]byte(sum[:16])
}

func appendText(form, text []byte) []byte {
	return append(binary.AppendUvarint(form, uint64(len(text))), text...)
}

// maxInlineObject is the size past which an object stands for its hash, so that sorting
// the objects around it never moves its bytes again.
const maxInlineObject = 64

// canonicalForm is the form of a JSON value, as far as it has been read.
type canonicalForm struct {
	bytes   []byte
	members []span // of all the objects that are open
	sorted  []byte
}

type span struct{ start, end int }

// digestJSON validates and digests in one pass.
func digestJSON(text []byte) ([16]byte, error) {
	return walkJSON(text, func(r *jsonReader) ([16]byte, error) {
		r.form.bytes = slices.Grow(r.form.bytes[:0], min(len(text), maxPooledBytes))
		if err := r.canonical(); err != nil {
			return [16]byte{}, err
		}
		return digestOf(r.form.bytes), nil
	})
}

func (r *jsonReader) canonical() error {
	form := &r.form
	switch kind := r.decoder.PeekKind(); kind {
	case '[':
		form.bytes = append(form.bytes, '[')
		err := r.each(']', r.canonical)
		form.bytes = append(form.bytes, ']')
		return err
	case '{':
		start, first := len(form.bytes), len(form.members)
		err := r.each('}', r.canonicalMember)
		form.closeObject(start, first)
		return err
	default:
		return r.canonicalScalar(byte(kind))
	}
}

func (r *jsonReader) canonicalScalar(tag byte) error {
	text, err := r.scalar()
	r.form.bytes = append(r.form.bytes, tag)
	if tag == '"' || tag == '0' {
		r.form.bytes = appendText(r.form.bytes, text)
	}
	return err
}

func (r *jsonReader) canonicalMember() error {
	start := len(r.form.bytes)
	if err := r.canonicalScalar('"'); err != nil {
		return err
	}
	if err := r.canonical(); err != nil {
		return err
	}
	r.form.members = append(r.form.members, span{start, len(r.form.bytes)})
	return nil
}

// closeObject replaces the members from first on, whose bytes begin at start, with their object.
func (f *canonicalForm) closeObject(start, first int) {
	members := f.members[first:]
	slices.SortFunc(members, func(a, b span) int {
		return bytes.Compare(f.bytes[a.start:a.end], f.bytes[b.start:b.end])
	})
	f.sorted = append(f.sorted[:0], '{')
	for _, member := range members {
		f.sorted = append(f.sorted, f.bytes[member.start:member.end]...)
	}
	f.sorted = append(f.sorted, '}')
	f.members = f.members[:first]
	if len(f.sorted) <= maxInlineObject {
		f.bytes = append(f.bytes[:start], f.sorted...)
		return
	}
	sum := sha256.Sum256(f.sorted)
	f.bytes = append(append(f.bytes[:start], '#'), sum[:]...)
}
