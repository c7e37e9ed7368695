package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	ndjsonType = "application/x-ndjson"
	xmlType    = "application/xml"
	bom        = "\xEF\xBB\xBF"
)

func readAll(contentType, body string, arrays ...string) ([]*Document, error) {
	var documents []*Document
	for document, err := range Read(contentType, []byte(body), arrays) {
		if err != nil {
			return documents, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func readOne(t *testing.T, contentType, body string, arrays ...string) *Document {
	t.Helper()
	documents, err := readAll(contentType, body, arrays...)
	if err != nil || len(documents) != 1 {
		t.Fatalf("read %.80q: %d documents, %v", body, len(documents), err)
	}
	return documents[0]
}

func asJSON(t *testing.T, document *Document) string {
	t.Helper()
	text, err := document.JSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func nested(open, inner, closer string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(closer, depth)
}

func TestJSONKeepsItsBytesButNotItsBOM(t *testing.T) {
	const text = "{ \"b\": 19.90,\r\n \"a\": \"\\u00e9\" }\n"
	for _, contentType := range []string{jsonType, "Application/JSON; charset=utf-8", "application/vnd.api+json"} {
		got := readOne(t, contentType, bom+text)
		if string(got.Bytes) != text || asJSON(t, got) != text || got.ContentType != contentType || got.Line != 1 {
			t.Errorf("%s: got %q as %s on line %d", contentType, got.Bytes, got.ContentType, got.Line)
		}
	}
}

func TestNDJSONAsPeopleSaveIt(t *testing.T) {
	long := `"` + strings.Repeat("x", 200<<10) + `"`
	documents, err := readAll(ndjsonType, bom+"{\"a\":1}\r\n\r\n \t\n"+long+"\n"+bom+"[2]\r\n3")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, document := range documents {
		got = append(got, fmt.Sprintf("%d %s %s", document.Line, document.ContentType, document.Bytes))
	}
	want := []string{`1 application/json {"a":1}`, "4 application/json " + long, "5 application/json [2]", "6 application/json 3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %.60q", got)
	}
}

func TestInputAtTheLimitsIsRead(t *testing.T) {
	readOne(t, jsonType, nested("[", "1", "]", MaxDepth))
	readOne(t, xmlType, nested("<a>", "1", "</a>", MaxDepth))
	readOne(t, jsonType, `"`+strings.Repeat("x", MaxMessageBytes-2)+`"`)
}

func TestRefusalsNameLineAndCause(t *testing.T) {
	large := strings.Repeat("1", MaxMessageBytes+1)
	for _, c := range []struct {
		contentType, body string
		kind              ErrorKind
		line              int
		detail            string
	}{
		{"text/plain", "a", Unsupported, 0, "set Content-Type"},
		{"", "{}", Unsupported, 0, "set Content-Type"},
		{"application/cloudevents+json", "{}", Unsupported, 0, "not supported"},
		{jsonType, "", Malformed, 1, "empty"},
		{xmlType, bom + " \n", Malformed, 1, "empty"},
		{ndjsonType, "\n" + bom + "\r\n", Malformed, 1, "blank"},
		{jsonType, "{}\n{}", Malformed, 2, "application/x-ndjson"},
		{jsonType, "{}\n}", Malformed, 2, "invalid JSON at column 1"},
		{jsonType, "{\n\"a\":1,\n\"\\u0061\":2}", Malformed, 3, `duplicate key "a"`},
		{jsonType, "[\n\"caf\xe9 x\"]", Malformed, 2, "invalid UTF-8 (byte 0xE9) at column 5"},
		{jsonType, `"\ud800 and more"`, Malformed, 1, "surrogate"},
		{jsonType, utf16(unicode.LittleEndian, "{}"), Malformed, 1, "UTF-16"},
		{jsonType, `{"a":[1,`, Malformed, 1, "cut off"},
		{jsonType, "{\"a\":1,\n\"b\" 2}", Malformed, 2, "column 5"},
		{jsonType, "[1,]", Malformed, 1, "invalid character"},
		{jsonType, "[1}", Malformed, 1, "invalid character"},
		{jsonType, "<a/>", Malformed, 1, "application/xml"},
		{jsonType, nested("[", "", "]", MaxDepth+1), TooDeep, 1, "200 levels"},
		{jsonType, strings.Repeat(`{"a":`, 1<<20), TooDeep, 1, "200 levels"},
		{jsonType, large, TooLarge, 1, "16 MiB"},
		{xmlType, large, TooLarge, 1, "16 MiB"},
		{ndjsonType, "1\n" + large, TooLarge, 2, "16 MiB"},
		{ndjsonType, strings.Repeat(large, 4), TooLarge, 0, "64 MiB"},
		{ndjsonType, "1\n\n{x}\n2", Malformed, 3, "column 2"},
		{ndjsonType, "{}\r{}", Malformed, 1, "line feed"},
		{ndjsonType, "{\n \"a\": 1\n}", Malformed, 1, "send it as application/json"},
		{xmlType, "<a>\n<b></a>", Malformed, 2, "closed by"},
		{xmlType, "<a>\n<b>", Malformed, 2, "cut off"},
		{xmlType, "<a/>\n<b/>", Malformed, 2, "second root"},
		{xmlType, `{"a":1}`, Malformed, 1, "Content-Type"},
		{xmlType, "<!-- -->", Malformed, 1, "no element"},
		{xmlType, `<a x="1" y="" x="2"/>`, Malformed, 1, `duplicate attribute "x"`},
		{xmlType, `<a xmlns="` + strings.Repeat("u", 3000) + `"/>`, Malformed, 1, "namespace"},
		{xmlType, "<a>caf\xe9</a>", Malformed, 1, "real charset"},
		{xmlType, `<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>`, Malformed, 1, "not expanded"},
		{xmlType, `<?xml version="1.0" encoding="klingon"?><a/>`, Unsupported, 1, "klingon"},
		{xmlType + "; charset=klingon", `<a/>`, Unsupported, 1, "klingon"},
		{xmlType, nested("<a>", "", "</a>", MaxDepth+1), TooDeep, 1, "200 levels"},
	} {
		_, err := readAll(c.contentType, c.body)
		got, ok := errors.AsType[*Error](err)
		if !ok || got.Kind != c.kind || got.Line != c.line || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s %.40q: got %#v, want kind %d on line %d with %q", c.contentType, c.body, err, c.kind, c.line, c.detail)
		}
	}
}

func TestXMLAsAValue(t *testing.T) {
	for body, want := range map[string]string{
		`<a/>`:                               `{"a":""}`,
		`<a> 007 </a>`:                       `{"a":" 007 "}`,
		`<a id="1">x &amp; &#233;</a>`:       `{"a":{"#text":"x & é","@id":"1"}}`,
		`<a>x<!-- c --><![CDATA[<y>]]></a>`:  `{"a":"x<y>"}`,
		"<a>\n <b>1</b><c/><b>2</b><b/></a>": `{"a":{"b":["1","2",""],"c":""}}`,
		`<a><det n="1"/></a>`:                `{"a":{"det":[{"@n":"1"}]}}`,
		`<a><det/><det/></a>`:                `{"a":{"det":["",""]}}`,
		`<a>x<b/>y</a>`:                      `{"a":{"#text":"xy","b":""}}`,

		`<p:a xmlns:p="u" xmlns="v"><b xmlns="w">1</b></p:a>`: `{"a":{"b":"1"}}`,
		`<a xmlns:p="u" p:type="2" type="1"/>`:                `{"a":{"@type":["1","2"]}}`,
	} {
		if got := asJSON(t, readOne(t, "text/xml", body, "det")); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestXMLCharsets(t *testing.T) {
	declared := func(name string) string { return `<?xml version="1.0" encoding="` + name + `"?>` }
	const plain = "<a>São</a>"
	want := readOne(t, xmlType, plain)
	for _, c := range []struct{ contentType, body string }{
		{xmlType, bom + plain},
		{xmlType, declared("ISO-8859-1") + "<a>S\xe3o</a>"},
		{xmlType, declared("windows-1252") + "<a>S\xe3o</a>"},
		{"text/xml; charset=iso-8859-1", "<a>S\xe3o</a>"},
		{"text/xml; charset=iso-8859-1", declared("ISO-8859-1") + "<a>S\xe3o</a>"},
		{"application/soap+xml; charset=utf-8", declared("ISO-8859-1") + plain},
		{"text/xml; charset=iso-8859-1", bom + plain},
		{xmlType, declared("utf-16") + plain},
		{xmlType, utf16(unicode.LittleEndian, declared("UTF-16")+plain)},
		{xmlType, utf16(unicode.BigEndian, plain)},
	} {
		got := readOne(t, c.contentType, c.body)
		if string(got.Bytes) != c.body || got.ContentType != c.contentType {
			t.Errorf("%q: changed to %q as %s", c.body, got.Bytes, got.ContentType)
		}
		for _, document := range []*Document{got, Stored(got.ContentType, got.Bytes, nil)} {
			if document.Digest() != want.Digest() || asJSON(t, document) != `{"a":"São"}` {
				t.Errorf("%q: got %s with digest %x", c.body, asJSON(t, document), document.Digest())
			}
		}
	}
}

func TestStoredRepliesAsValues(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{jsonType, "", "null"},
		{"", "\r\n", "null"},
		{"text/html", bom + `{"a": 1.50}`, `{"a": 1.50}`},
		{xmlType, `[1]`, `[1]`},
		{jsonType, `{"a":`, `"{\"a\":"`},
		{"", "<a>1</a>", `{"a":"1"}`},
		{"text/html", "<p>down</p>", `"<p>down</p>"`},
		{xmlType, "<a>", `"<a>"`},
		{"text/plain; charset=iso-8859-1", "n\xe3o", `"não"`},
		{"text/plain", "n\xe3o", "\"n\uFFFDo\""},
	} {
		if got := asJSON(t, Stored(c.contentType, []byte(c.body), nil)); got != c.want {
			t.Errorf("%s %q: got %s, want %s", c.contentType, c.body, got, c.want)
		}
	}
	if _, err := Stored(jsonType, []byte(nested("[", "", "]", MaxDepth+1)), nil).JSON(); !isTooDeep(err) {
		t.Errorf("a reply nested too deeply gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"b":[1.0,"\u00e9"],"a":{}}`, "1\r\n\n[2]", `<a xmlns="u" b="1">x<c/></a>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, contentType := range []string{jsonType, ndjsonType, xmlType} {
			documents, err := readAll(contentType, body)
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Fatalf("untyped error %v", err)
			}
			for _, read := range documents {
				stored := Stored(read.ContentType, read.Bytes, nil)
				if stored.Digest() != read.Digest() || asJSON(t, stored) != asJSON(t, read) {
					t.Fatalf("%q reads differently from the log", read.Bytes)
				}
			}
		}
	})
}
