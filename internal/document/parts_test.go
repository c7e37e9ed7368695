package document

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"
	"testing/iotest"
)

type cutter func(io.Reader) iter.Seq2[Part, error]

func cutJSON(key string, elements bool) cutter {
	return func(r io.Reader) iter.Seq2[Part, error] { return JSONParts(r, key, elements) }
}

func cutXML(r io.Reader) iter.Seq2[Part, error] { return XMLParts(r, "c") }

func TestFilesAreCutIntoParts(t *testing.T) {
	for _, c := range []struct {
		cut        cutter
		text, want string
	}{
		{Lines, "\uFEFFa\r\n \n\uFEFFb", "1:a|3:b|"},
		{Lines, "a\r\rb\r", "1:a|3:b|"},
		{Lines, "\xff\xfea\x00\n\x00\xe9\x00", "1:a|2:é|"},
		{cutJSON("", true), "\uFEFF[\n1.10,\n{\"a\":1,\n\"a\":2}, [3]]\n{}", "2:1.10|3:{\"a\":1,\n\"a\":2}|4:[3]|5:{}|"},
		{cutJSON("", false), "[1, 2]", "1:[1, 2]|"},
		{cutJSON("", true), "[1,\n2", "1:1|2:2|line 2: invalid JSON"},
		{cutJSON("", true), "[1,\n\n]", "1:1|line 1: invalid JSON"},
		{cutJSON("k", true), `{"a": {"k": [0]}, "k": [1, 2], "z": 3}`, "1:1|1:2|"},
		{cutJSON("k", true), `{"a": [1]}`, "line 1: the JSON is no object with the key"},
		{cutJSON("k", true), `{"k": [1], "z"`, "1:1|line 1: invalid JSON"},
		{cutXML, "<r xmlns='u' xmlns:p='a&amp;b' x='1'>\n<p:c/>\n<g><c xmlns='v'><c>1</c></c></g></r>", `2:<p:c xmlns="u" xmlns:p="a&amp;b"/>|3:<c xmlns:p="a&amp;b" xmlns='v'><c>1</c></c>|`},
		{cutXML, "<?xml version='1.0' encoding='ISO-8859-1'?><r><c>\xe9</c></r>", "1:<c>é</c>|"},
		{cutXML, "<r><c/>\n<c>", "1:<c/>|line 2: invalid XML"},
		{cutXML, "<r><d/></r>", "line 1: the file has no XML element <c>"},
		{cutXML, "<r/>", ""},
	} {
		var got string
		for part, err := range c.cut(iotest.OneByteReader(strings.NewReader(c.text))) {
			if err != nil {
				got += err.Error()
			} else {
				got += fmt.Sprintf("%d:%s|", part.Line, part.Bytes)
			}
		}
		if refused := strings.Contains(c.want, "line "); got != c.want && (!refused || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%q gives %q, want %q", c.text, got, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(into []byte) (int, error) {
	return copy(into, strings.Repeat("x", len(into))), nil
}

func TestAPartWithoutEndIsRefused(t *testing.T) {
	defer func(limit int) { maxHeldBytes = limit }(maxHeldBytes)
	maxHeldBytes = 1 << 20 // the real limit takes minutes under the race detector
	for start, cut := range map[string]cutter{`["`: cutJSON("", true), "<r><c>": cutXML} {
		var last error
		for _, last = range cut(io.MultiReader(strings.NewReader(start), endless{})) {
		}
		if refusal, ok := errors.AsType[*Error](last); !ok || refusal.Kind != TooLarge {
			t.Errorf("%s gives %v", start, last)
		}
	}
}

func TestAFailureToReadIsNotTakenForTheEnd(t *testing.T) {
	for start, cut := range map[string]cutter{"a\nb": Lines, "[1,": cutJSON("", true), "<r><c/>": cutXML} {
		var last error
		for _, last = range cut(io.MultiReader(strings.NewReader(start), iotest.ErrReader(io.ErrClosedPipe))) {
		}
		if !errors.Is(last, io.ErrClosedPipe) {
			t.Errorf("%q gives %v", start, last)
		}
	}
}
