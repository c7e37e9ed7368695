package expr_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"millrace/internal/document"
	"millrace/internal/expr"
)

func render(template, message string) (string, error) {
	compiled, err := expr.CompileXML(template)
	if err != nil {
		return "", err
	}
	input := document.Stored("application/json", []byte(message), nil)
	out, err := compiled.Render(input, &expr.Env{Message: input})
	return string(out), err
}

func TestXMLTemplate(t *testing.T) {
	got, err := render(`<?xml version="1.0" encoding="UTF-8"?>
<o:Order xmlns:o="urn:o" id="\(.id + "\"")">
  <?each .lines[] as $line?>
  <o:Line of='\($message.id)'>\(.price)<?each .tags[]? ?><t>\($line.price * 2)\(.)</t><?end?></o:Line>
  <?end?>
  <?if .note?>
  <Note/>
  <?else?>
  <![CDATA[<none>]]>
  <?end?>
</o:Order>
`, `{"id": "a<&'", "lines": [{"price": 19.90, "tags": ["x"]}, {"price": 9007199254740993}]}`)
	const want = `<?xml version="1.0" encoding="UTF-8"?><o:Order xmlns:o="urn:o" id="a&lt;&amp;&#39;&#34;">
  <o:Line of='a&lt;&amp;&#39;'>19.90<t>39.80x</t></o:Line>
  <o:Line of='a&lt;&amp;&#39;'>9007199254740993</o:Line>
  <![CDATA[<none>]]>
</o:Order>`
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestXMLTemplateFaultsNameTheirLine(t *testing.T) {
	for template, want := range map[string]string{
		"<a>\n<b></a>":                            "line 2 of the template: <b> of line 2 is still open",
		"<a>\n<?each .n?>\n</a>":                  "line 3 of the template: <?each?> of line 2 is still open",
		"<a><?if 1?><b>\n<?end?></b></a>":         "line 2 of the template: <b> of line 1 is still open",
		"<a>\n<b>":                                "line 2 of the template: <b> is never closed",
		"<a/>\n<b/>":                              "line 2 of the template: a second root",
		"<?if 1?><a/><?end?>":                     "a block must be inside the root",
		"<a><?for .x?></a>":                       "is not an instruction",
		"<a>\\(1\n)\n<p:b/></a>":                  "line 3 of the template: the prefix of p:b",
		"<a>\n\\($nope)</a>":                      "line 2 of the template: in \\($nope): there is no variable",
		"<a>\n\\(.x</a>":                          "line 2 of the template: a \\( is never closed",
		"<a>\nR & D</a>":                          "line 2 of the template: not valid XML",
		"<a x='1' x='2'/>":                        "comes twice",
		`<\(.n)/>`:                                "can stand only in",
		`<a><![CDATA[\(.n)]]></a>`:                "can stand only in",
		`<a><!-- \(.n) --></a>`:                   "can stand only in",
		`<a xmlns="\(.n)"/>`:                      "can stand only in",
		`<?xml version="1.0" encoding="latin1"?>`: "sent as UTF-8",
		"<a>\n\\(.missing)</a>":                   "line 2 of the template: evaluate `.missing`: the value is null",
		"<a>\\(.n)\n<?each .none[]?><?end?></a>":  "line 2 of the template: evaluate `.none[]`: cannot iterate",
		`<a>\(.bell)</a>`:                         "U+0007, which XML cannot carry",
		`<a>\(1, 2)</a>`:                          "several results",
		`<a><?each range(1e9)?>` + strings.Repeat("x", 4096) + `<?end?></a>`: "over the limit of 16 MiB",
	} {
		if _, err := render(template, `{"n": 1, "bell": "a\u0007"}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", template, err, want)
		}
	}
}

func FuzzXMLValuesStayText(f *testing.F) {
	for _, seed := range []string{"</a><b>", "]]", "\"' \t\r\n", "&amp;\\(1)", "\x00", "\uFDD0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		message, _ := json.Marshal(text)
		out, err := render(`<a b="\(.)">\(.)></a>`, string(message))
		if err != nil && strings.Contains(err.Error(), "which XML cannot carry") {
			return
		}
		var read struct {
			B    string `xml:"b,attr"`
			Text string `xml:",chardata"`
		}
		if err != nil || xml.Unmarshal([]byte(out), &read) != nil || read.B != text || read.Text != text+">" {
			t.Fatalf("%q gives %s, %v", text, out, err)
		}
	})
}

func FuzzXMLTemplateIsWellFormed(f *testing.F) {
	f.Add("<a b='\\(.n)'>\n<?each .l[] as $x?>\n<c>\\($x)</c><?end?><?if .n?>x<?else?><!-- y --><?end?></a>")
	f.Fuzz(func(t *testing.T, template string) {
		out, err := render(template, `{"n": "<]]", "l": [1, ">"]}`)
		if err == nil && xml.Unmarshal([]byte(out), new(struct{})) != nil {
			t.Fatalf("%q gives %q", template, out)
		}
	})
}

func TestXMLTemplateOfALargeMessageKeepsWithinItsBudget(t *testing.T) {
	const lines = 50_000
	message := `{"lines": [` + strings.Repeat(`{"sku": "A"},`, lines-1) + `{"sku": "A"}], "id": 7}`
	got, err := render(`<o><?each .lines[]?><l of="\($message.id)">\(.sku)</l><?end?></o>`, message)
	if count := strings.Count(got, `<l of="7">A</l>`); err != nil || count != lines {
		t.Errorf("got %d lines, %v", count, err)
	}
}
