package expr

import (
	"slices"
	"strings"
	"testing"
)

func TestTemplatePaths(t *testing.T) {
	for _, c := range []struct{ source, want, failure string }{
		{source: `/plain/a%20b`, want: `/plain/a%20b`},
		{source: `/documents/\($key)/\(.price).json`, want: `/documents/k_1/19.90.json`},
		{source: `/\(.name)?q=\("x&y=é+#")&empty=\("")`, want: `/a%20b%2Fc?q=x%26y%3D%C3%A9%2B%23&empty=`},
		{source: `/\((1 + 2) * 3)/\(")\(.qty)")/(x)`, want: `/9/%293/(x)`},
		{source: `/\(.missing)`, failure: "null"},
		{source: `/\("")`, failure: "another resource"},
		{source: `/\(".")`, failure: "another resource"},
		{source: `/\("..")/x`, failure: "another resource"},
		{source: `/\(.ids)`, failure: "an array"},
		{source: `/\("x" * 20000)`, failure: "in the body"},
		{source: `/\(.a`, failure: "never closed"},
		{source: `/\(.a +)`, failure: "not valid jq"},
		{source: `/\()`, failure: "empty"},
	} {
		var got string
		template, err := CompileTemplate(c.source)
		if err == nil {
			got, err = template.Path(stored(order), orderEnv())
		}
		if got != c.want || (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got %q, %v", c.source, got, err)
		}
	}
}

func TestTemplateSteps(t *testing.T) {
	template, err := CompileTemplate(`/\($steps.tax.id)/\($steps.erp)/\($steps.tax.n)`)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(template.Steps(), []string{"erp", "tax"}) {
		t.Errorf("got %q", template.Steps())
	}
}
