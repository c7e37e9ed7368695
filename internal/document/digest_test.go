package document

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// Digests are stored, so these values must never change. Each comes with its canonical form,
// written out from the definition.
func TestDigestGoldenValues(t *testing.T) {
	sum := func(text string) string { hash := sha256.Sum256([]byte(text)); return string(hash[:]) }
	long := strings.Repeat("x", 200)
	for _, c := range []struct{ contentType, body, form, digest string }{
		{jsonType, `{"b": [1.50, true, false, null], "aa": "\u00e9"}`, "{\"\x01b[0\x041.50tfn]\"\x02aa\"\x02é}", "cee6197e4ceef59d7499356e8830d9fd"},
		{jsonType, `{"a":"` + long[:57] + `"}`, "{\"\x01a\"\x39" + long[:57] + "}", "f7140a5ea3091129e737e11eeaaecfe1"},
		{jsonType, `{"a":"` + long[:58] + `"}`, "#" + sum("{\"\x01a\"\x3a"+long[:58]+"}"), "469a2d057f961b26be48bfe32cd7429a"},
		{jsonType, `[{"a":"` + long + `"}]`, "[#" + sum("{\"\x01a\"\xc8\x01"+long+"}") + "]", "33f63827f83b1d8c3aec1e8774243370"},
		{xmlType, `<a xmlns="u" y="2" x="1"> <b>t</b> </a>`,
			"<" + sum("u") + "\x01a@" + sum("") + "\x01x\x011@" + sum("") + "\x01y\x012<" + sum("u") + "\x01b\"\x01t>>", "e7fe98ad467a7b9de1d4e93a6a3f56ad"},
		{jsonType, "", "n", "1b16b1df538ba12dc3f97edbb85caa70"},
		{"text/plain", "OK", "?OK", "61ffacdf1f594979cffcc2a803629500"},
	} {
		got := Stored(c.contentType, []byte(c.body), nil).Digest()
		if fmt.Sprintf("%x", got) != c.digest || string(got[:]) != sum(c.form)[:16] {
			t.Errorf("%.40s: got %x, want %s; the form gives %x", c.body, got, c.digest, sum(c.form)[:16])
		}
	}
}

func TestDigestTellsContentFromLayout(t *testing.T) {
	// Documents in one row have the same content, and no two rows do.
	rows := [][]string{
		{`{"a":1,"b":{"c":"é/","d":[]}}`, "{ \"b\": {\"d\": [ ], \"\\u0063\": \"\\u00E9\\/\"},\r\n\"a\": 1 }\n"},
		{`1`}, {`1.0`}, {`"1"`}, {`9007199254740992`}, {`9007199254740993`}, {`null`}, {`"null"`},
		{`[1,2]`}, {`[2,1]`}, {`[12]`}, {`[[1],2]`}, {`[[1,2]]`}, {`[]`}, {`{}`}, {`{"a":"bc"}`}, {`{"ab":"c"}`},
		{`<a x="1" y="2"><b>t</b><c/></a>`, "<?xml version='1.0'?>\n<a y='2' x='1'>\r\n <b><![CDATA[t]]></b><!-- n --> <c></c>\n</a>"},
		{`<a x="1" y="2"><c/><b>t</b></a>`},
		{`<a xmlns="u"/>`, `<p:a xmlns:p="u"/>`},
		{`<a xmlns="v"/>`}, {`<a/>`}, {`<a> </a>`}, {`{"a":""}`}, {`<a>x<b/></a>`}, {`<a><b/>x</a>`}, {`<a><b>x</b></a>`},
	}
	rowOf := map[[16]byte]int{}
	for i, row := range rows {
		for j, body := range row {
			contentType := jsonType
			if body[0] == '<' {
				contentType = xmlType
			}
			digest := readOne(t, contentType, body).Digest()
			if earlier, seen := rowOf[digest]; seen != (j > 0) || seen && earlier != i {
				t.Errorf("%s: seen before is %t, as %s", body, seen, rows[earlier][0])
			}
			if readOne(t, contentType, body, "b").Digest() != digest {
				t.Errorf("%s: the digest depends on arrays", body)
			}
			rowOf[digest] = i
		}
	}
}

// BenchmarkRead shows whether any shape of document costs far more a byte than the others.
func BenchmarkRead(b *testing.B) {
	var keys, attributes strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&keys, `"k%d":1,`, i*7919%200_000)
		fmt.Fprintf(&attributes, ` k%d="1"`, i)
	}
	for _, c := range []struct{ name, contentType, body string }{
		{"message", jsonType, `{"id":"m-1","group":"g-1","seq":0,"pad":"` + strings.Repeat("x", 450) + `"}`},
		{"many keys", jsonType, "{" + keys.String() + `"z":1}`},
		{"deep", jsonType, nested(`{"z":1,"a":`, `"`+strings.Repeat("x", 4<<20)+`"`, "}", MaxDepth)},
		{"many elements", xmlType, "<a>" + strings.Repeat(`<b n="1">text</b>`, 200_000) + "</a>"},
		{"many attributes", xmlType, "<a" + attributes.String() + "/>"},
	} {
		b.Run(c.name, func(b *testing.B) {
			body := []byte(c.body)
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				for document, err := range Read(c.contentType, body, nil) {
					if err != nil {
						b.Fatal(err)
					}
					document.Digest()
				}
			}
		})
	}
}
