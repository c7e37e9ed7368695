package document_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"millrace/internal/document"
)

// readCSV gives each message as its JSON, and each refusal as its text with any raw row in brackets.
func readCSV(text string, known document.CSV) (results []string) {
	for doc, err := range document.ReadCSV(strings.NewReader(text), known) {
		if bad, ok := errors.AsType[*document.RowError](err); ok {
			results = append(results, fmt.Sprintf("[%.40s] %v", bad.Raw, err))
		} else if err != nil {
			results = append(results, err.Error())
		} else {
			results = append(results, string(doc.Bytes))
		}
	}
	return results
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name,zip\n007,José,01310\n8,\"Lee, \"\"Al\"\"\",\n"
	const semicolons = "id;name;zip\n007;José;01310\n8;\"Lee, \"\"Al\"\"\";\n"
	want := []string{`{"id":"007","name":"José","zip":"01310"}`, `{"id":"8","name":"Lee, \"Al\"","zip":""}`}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"semicolons":      semicolons,
		"tabs":            strings.ReplaceAll(semicolons, ";", "\t"),
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline": strings.TrimSpace(clean),
		"empty rows":      "\n" + strings.ReplaceAll(clean, "\n", "\n\n,,\n \n") + "\x1a",
		"empty columns":   strings.ReplaceAll(clean, "\n", ",,\n"),
		"title":           "Contacts\n\n" + clean,
		"padded title":    "Contacts;;\n;;\n" + semicolons,
		"title and comma": "Contacts, March\n" + semicolons,
		"sep line":        "sep=;\r\n" + semicolons,
		"stray spaces":    strings.Replace(clean, "id,name,zip", " id ,name\u00a0, zip", 1),
		"typed":           "id, name, zip\n007, José, 01310\n8, \"Lee, \"\"Al\"\"\", \n",
		"joined files":    strings.Replace(clean, "8,", "\uFEFFid,name,zip\n8,", 1),
	} {
		for _, known := range []document.CSV{{}, {Names: []string{"id", "other"}}} {
			if got := readCSV(text, known); !slices.Equal(got, want) {
				t.Errorf("%s, knowing %v: got %q", name, known.Names, got)
			}
		}
	}
	known := document.CSV{Columns: []string{"id", "name", "zip"}, Charset: "windows-1252"}
	text := "Exported,2027-01-02,by Ana\nID,Name,Z_I P\n007,Jos\xe9,01310\n8,\"Lee, \"\"Al\"\"\",\n"
	if got := readCSV(text, known); !slices.Equal(got, want) {
		t.Errorf("with columns and a charset: got %q", got)
	}
}

func TestCSVRowsAndRefusals(t *testing.T) {
	for _, c := range []struct {
		text string
		want []string // how each result starts
	}{
		{"", nil},
		{"a,b\n", nil},
		{"mail\nx;y\nz\n", []string{`{"mail":"x;y"}`, `{"mail":"z"}`}},
		{"a,b\n 1 ,\"x\r\ny\"\n", []string{`{"a":" 1 ","b":"x\ny"}`}},
		{"a,b\n1,x;y\n2,x;z\n", []string{`{"a":"1","b":"x;y"}`, `{"a":"2"`}},
		{"a,b\n\n1\n2,3,4\n5,6\n", []string{"[1] line 3: the header on line 1 and this row differ in their number of values (2 and 1)", "[2,3,4] line 4: the header on line 1 and this row differ", `{"a":"5"`}},
		{"a,b\n1,\"x\n\n2,y\n3,\"z\"\n4\n", []string{`[1,"x] line 2: a quoted value`, `{"a":"2"`, `{"a":"3","b":"z"}`, "[4] line 6"}},
		{"a,b\n1,\"x\n2,y", []string{`[1,"x] line 2: a quoted value`, `{"a":"2"`}},
		{"a,b\n1,2\" pipe\n3,4\n", []string{`[1,2" pipe] line 2: a value holds a double quote`, `{"a":"3"`}},
		{"a,b\n1,Jos\xe9\n3,4\n", []string{"[1,Jos\xe9] line 2: the text is not UTF-8", `{"a":"3"`}},
		{"a,,c\n1,2,3\n1,,3\n", []string{"[1,2,3] line 2: column 2 holds a value", `{"a":"1","c":"3"}`}},
		{"a,b\n1," + strings.Repeat("x", 17<<20) + "\n3\n", []string{"[1," + strings.Repeat("x", 38) + "] line 2: the row is over the limit", "[3] line 3"}},
		{"a,b,c\nx,1,2\nTotal:,,\"1.234,50 €\"\nTotal,Paris,3\n", []string{`{"a":"x"`, `[Total:,,"1.234,50 €"] line 3: this looks like a row of totals`, `{"a":"Total"`}},
		{"a,b\nTotal,1\n", []string{`{"a":"Total"`}},
		{"Contacts,March\nid,name\n1,Ana\n2,Bo\n", []string{"line 1: this may be a title above a header on line 2"}},
		{"a,a\n1,2\n", []string{"line 1: columns 1 and 2 are both named"}},
		{"1,Ana\n2,Bo\n", []string{`line 1: this row holds "1"`}},
		{"Price, net;Weight, kg\n1,5;2,5\n", []string{"line 1: both ',' and ';'"}},
		{"a\x00,\x00b\x00", []string{"line 1: this is not CSV text"}},
	} {
		if got := readCSV(c.text, document.CSV{}); !slices.EqualFunc(got, c.want, strings.HasPrefix) {
			t.Errorf("%.60q: got %q, want %q", c.text, got, c.want)
		}
	}
	if got := readCSV("a,b\n1,2\n", document.CSV{Columns: []string{"c"}}); !strings.Contains(got[0], `no column "c"`) {
		t.Errorf("a missing column: got %q", got)
	}
}

func TestCSVRowCutOffByItsSourceIsNoMessage(t *testing.T) {
	const rows = 20_000
	source := io.MultiReader(strings.NewReader("a,b\n"+strings.Repeat("1,234\n", rows)+"1,2"), iotest.ErrReader(io.ErrClosedPipe))
	var messages int
	var last error
	for doc, err := range document.ReadCSV(source, document.CSV{}) {
		if last = err; doc != nil {
			messages++
		}
	}
	if messages != rows || !errors.Is(last, io.ErrClosedPipe) {
		t.Errorf("got %d messages, and then %v", messages, last)
	}
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"id,b\n1,\"x\ny\"\n", "sep=;\rT\rID;b\r1;\"2\r", "\xff\xfea\x00\n\x00", "a, b\n\n,\n1, \"2\"\r\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		previous := 0
		for doc, err := range document.ReadCSV(bytes.NewReader(text), document.CSV{Names: []string{"id"}}) {
			var line int
			if fault, ok := errors.AsType[*document.Error](err); ok {
				line = fault.Line
			} else if err != nil {
				t.Fatalf("an error that names no cause: %v", err)
			} else if line = doc.Line; json.Unmarshal(doc.Bytes, new(map[string]string)) != nil {
				t.Fatalf("not an object of strings: %s", doc.Bytes)
			}
			if line <= previous {
				t.Fatalf("line %d follows line %d", line, previous)
			}
			previous = line
		}
	})
}

func BenchmarkCSV(b *testing.B) {
	const rows = 10_000
	text := "id;name;email;city;note\n" + strings.Repeat("00417;José Álvarez;jose@example.com;Porto;\"tea; no sugar\"\n", rows)
	for b.Loop() {
		for _, err := range document.ReadCSV(strings.NewReader(text), document.CSV{}) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
}
