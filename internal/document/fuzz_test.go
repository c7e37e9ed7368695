package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func standardValue(t *testing.T, text string) (value Value) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid([]byte(text)) {
		t.Fatalf("encoding/json refuses %q: %v", text, err)
	}
	return value
}

// stricter matches the reasons to refuse what encoding/json takes.
var stricter = regexp.MustCompile(`duplicate key|UTF-8|surrogate|levels deep`)

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add(`{"b":[1.0,"\u00e9\n"],"a":{"c":null,"":true}}`, `{"a":{"":true,"c":null},"b":[1.0,"é\u000a"]}`)
	f.Add(`["a","b"]`, `["a\"b"]`)
	f.Add(`{"a":1,"a":2}`, `"\ud800"`)
	f.Fuzz(func(t *testing.T, text, other string) {
		doc, err := ParseJSON([]byte(text), 1)
		if err != nil {
			if json.Valid([]byte(text)) && !stricter.MatchString(err.Error()) {
				t.Fatalf("%q is refused: %v", text, err)
			}
			return
		}
		want := standardValue(t, text)
		if got, err := doc.Value(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q reads as %v, %v", text, got, err)
		}
		respelt, err := json.MarshalIndent(want, "", " ")
		if err != nil || Stored(jsonType, respelt, nil).Digest() != doc.Digest() {
			t.Fatalf("%q and %q differ in their digests: %v", text, respelt, err)
		}
		if second, err := ParseJSON([]byte(other), 1); err == nil && (second.Digest() == doc.Digest()) != reflect.DeepEqual(standardValue(t, other), want) {
			t.Fatalf("the digests of %q and %q do not follow their content", text, other)
		}
	})
}

// cutUp checks what holds for every cutter: how the bytes arrive changes nothing, and a refusal is an *Error.
func cutUp(t *testing.T, cut cutter, text string) (parts []string, refusal error) {
	t.Helper()
	collect := func(source io.Reader) (parts []string, lines []int, refusal error) {
		for part, err := range cut(source) {
			if refusal != nil {
				t.Fatalf("%q goes on after %v", text, refusal)
			}
			if refusal = err; err == nil {
				parts, lines = append(parts, string(part.Bytes)), append(lines, part.Line)
			}
		}
		return parts, lines, refusal
	}
	parts, lines, refusal := collect(strings.NewReader(text))
	if _, typed := errors.AsType[*Error](refusal); refusal != nil && !typed {
		t.Fatalf("%q gives %q, which would pass for a fault of the source", text, refusal)
	}
	slowParts, slowLines, slowRefusal := collect(iotest.OneByteReader(strings.NewReader(text)))
	if !slices.Equal(parts, slowParts) || !slices.Equal(lines, slowLines) || (refusal == nil) != (slowRefusal == nil) || !slices.IsSorted(lines) {
		t.Fatalf("%q gives %q at %v, %v; byte by byte, %q at %v, %v", text, parts, lines, refusal, slowParts, slowLines, slowRefusal)
	}
	return parts, refusal
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"a\r\n \nb", "a\r\rb\r", "\xff\xfea\x00\n\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parts, err := cutUp(t, Lines, text)
		bare := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "", "\uFEFF", "").Replace
		if err != nil || (utf8.ValidString(text) && bare(strings.Join(parts, "")) != bare(text)) {
			t.Fatalf("%q gives %q, %v", text, parts, err)
		}
	})
}

func FuzzJSONParts(f *testing.F) {
	for _, seed := range []string{"[\n1.10,{\"a\":[]}, [3]]", `{"a":{"k":[0]},"k":[1,"2"]}`, "[1,2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parts, err := cutUp(t, cutJSON("", true), text)
		var elements []json.RawMessage
		if json.Unmarshal([]byte(text), &elements) != nil || elements == nil {
			if err == nil && utf8.ValidString(text) && !isSeriesOfValues(strings.TrimPrefix(text, "\uFEFF")) {
				t.Fatalf("%q passes for a whole file", text)
			}
			_, _ = cutUp(t, cutJSON("k", true), text)
			return
		}
		same := func(part string, element json.RawMessage) bool { return part == string(element) }
		if err != nil || !slices.EqualFunc(parts, elements, same) {
			t.Fatalf("%q gives %q, %v", text, parts, err)
		}
		if under, err := cutUp(t, cutJSON("k", true), `{"j":`+text+`,"k":`+text+`}`); err != nil || !slices.Equal(under, parts) {
			t.Fatalf("under a key, %q gives %q, %v", text, under, err)
		}
	})
}

func isSeriesOfValues(text string) bool {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// outermost gives, as JSON, the elements named c that are within no other.
func outermost(value Value) (found []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			found = append(found, outermost(element)...)
		}
	case map[string]any:
		for name, member := range value {
			if name != "c" {
				found = append(found, outermost(member)...)
				continue
			}
			for _, element := range member.([]any) {
				text, _ := json.Marshal(element) // a tree always encodes
				found = append(found, string(text))
			}
		}
	}
	return found
}

func FuzzXMLParts(f *testing.F) {
	for _, seed := range []string{
		"<r xmlns='u' xmlns:p='a&amp;b' x='1'>\n<p:c p:a='1'/>\n<g><c xmlns='v'><c>1</c><![CDATA[<]]></c></g></r>",
		"<?xml version='1.0' encoding='ISO-8859-1'?><r><c>\xe9</c></r>",
		"<?xml version='1.1'?><r><c/></r>",
		"<?xml version='1.0'" + strings.Repeat(" ", 300) + "encoding='ISO-8859-1'?><r><c>\xc3\xa9</c></r>",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parts, refusal := cutUp(t, cutXML, text)
		whole, err := readXML(xmlType, []byte(text), []string{"c"})
		if err != nil || !bytes.HasPrefix(whole.Bytes, []byte("<")) {
			return
		}
		var got []string
		for _, part := range parts {
			doc, err := readXML(xmlType, []byte(part), []string{"c"})
			if err != nil {
				t.Fatalf("%q gives %q: %v", text, part, err)
			}
			got = append(got, outermost(doc.value)...)
		}
		want := outermost(whole.value)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, %v; want %q", text, got, refusal, want)
		}
	})
}
