package config

import (
	"errors"
	"strings"
	"testing"
)

func TestMistakes(t *testing.T) {
	const (
		erp  = "backends:\n  erp:\n    url: http://erp\n"
		flow = erp + "flows:\n  f:\n    steps:\n      - name: one\n        backend: erp\n" // 8 lines
		step = flow + "        "
	)
	for _, c := range []struct {
		content string
		line    int
		want    string
	}{
		{"", 0, "is empty"},
		{"- a\n", 1, "not a map"},
		{"\xff\xfea\x00", 1, "UTF-8"},
		{"backends:\n\terp:\n\t\turl: http://erp\n", 2, "indent with spaces"},
		{erp + "\ttimeout: 1s\n", 4, "indent with spaces"},
		{erp + "    \ttimeout: 1s\n", 4, "indent with spaces"},
		{erp + "    url: http://b\n", 4, "also on line 3"},
		{erp + "---\nflows: {}\n", 5, "second YAML document"},
		{"backends:\n  erp:\n    ulr: http://erp\n", 3, `did you mean "url"`},
		{"backends:\n  erp: http://erp\n", 2, "must be a map"},
		{"backends:\n  erp: {url: ${PORT}}\n", 2, "put a reference in quotes"},
		{"backends:\n  a/b: {url: 'http://a'}\n", 2, "cannot be a name"},
		{"backends:\n  erp: {url: 'erp:80'}\n", 2, "http://"},
		{"backends:\n  erp: {url: 'http://u:" + password + "/x@erp'}\n", 2, "not a valid address"},
		{erp + "    timeout: 30\n", 4, "write 30s"},
		{erp + "    timeout: 0s\n", 4, "out of range"},
		{erp + "    timeout: ${PASSWORD}\n", 4, "not a length of time"},
		{erp + "    timeout: ${UNSET}\n", 4, "UNSET is not set"},
		{erp + "    timeout: ${file:none}\n", 4, "no such file"},
		{erp + "    timeout: ${A:-${PORT}}\n", 4, "not nested"},
		{erp + "    max_calls: 0\n", 4, "from 1"},
		{erp + "    retry: {backoff: 1m, max_backoff: 1s}\n", 4, "shorter than backoff"},
		{erp + "    on_status: {404: fial}\n", 4, `did you mean "fail"`},
		{erp + "    on_status: {40x: ok}\n", 4, "not an HTTP status"},
		{erp + "    headers: {A: a," + password + "}\n", 4, "comma"},
		{erp + "    headers: {A: \"" + password + "\\n\"}\n", 4, "line break"},
		{erp + "    headers:\n      A: *" + password + "\n", 5, "single quotes"},
		{erp + "    headers:\n      A: !" + password + "\n", 5, "single quotes"},
		{erp + "    headers:\n      A: \"" + password + "\n", 5, "not valid YAML"},
		{erp + "    basic: {username: u, password: a," + password + "}\n", 4, "comma"},
		{erp + "    headers: {authorization: x}\n    basic: {username: u, password: p}\n", 5, "second way"},
		{erp + "    signing_secret: " + password + "\n", 4, "whsec_"},
		{"backends:\n  erp: {url: 'https://erp', tls: {ca: ca.pem}}\n", 2, "${file:PATH}"},
		{erp + "flows:\n  f: {id: .id}\n", 5, "at least one step"},
		{flow + "    group:\n", 9, "has no value"},
		{flow + "    group: .a +\n", 9, "expressions.md"},
		{flow + "    pool: defaultt\n", 9, `did you mean "default"`},
		{flow + "    order: {by: .n}\n", 9, "mode: sequence"},
		{flow + "    order: {by: .n, mode: window, on_gap: skip}\n", 9, "does not apply in window mode"},
		{flow + "    order: {by: .n, mode: sequence, window: 1s}\n", 9, "does not apply in sequence mode"},
		{flow + "    on_failure: return\n", 9, "deadline"},
		{flow + "    on_failure: return\n    deadline: 1m\n    order: {by: .n, mode: sequence}\n", 11, "remove order"},
		{flow + "    deadline: 30s\n    order: {by: .n, mode: window}\n", 9, "not longer than the window"},
		{strings.Replace(flow, "erp\n", "erp\n    timeout: 5s\n", 1) + "    deadline: 5s\n", 10, `timeout of backend "erp"`},
		{flow + "    keep_headers: [X-Store, cookie]\n", 9, "credentials"},
		{flow + "    result: $steps.ome\n", 9, `did you mean "one"`},
		{flow + "      - {name: one, backend: erp}\n", 9, "also named"},
		{flow + "      - {name: two, backend: epr}\n", 9, `did you mean "erp"`},
		{step + "body: {order: .}\n", 9, "single quotes"},
		{step + "body: $steps.one\n", 9, "has not finished"},
		{step + "path: /\\($steps.none)\n", 9, "no such step"},
		{step + "path: /${PASSWORD}\n", 9, "not allowed in flows"},
		{step + "path: http://other/x\n", 9, "url"},
		{step + "headers: {idempotency-key: .id}\n", 9, "sets itself"},
		{step + "headers: {X-Source: shop}\n", 9, "two pairs of quotes"},
		{step + "query: {version: 2024-10-21}\n", 9, "arithmetic"},
		{step + "headers: {X-Api-Key: '\"" + password + "\"'}\n", 9, "is a credential"},
		{step + "compensate: {runbook: Call them.}\n", 9, "describes no call"},
		{step + "repeatable: no\n", 9, "false"},
		{"backends:\n  erp:\n    url:\u00a0http://127.0.0.1\n    timeout: 10s\n", 3, "no-break space"},
		{flow + "tokens:\n  a: {secret: '${EMPTY}', role: read}\n", 10, "is empty"},
		{flow + "tokens:\n  a: {secret: '${PASSWORD}', role: read}\n  b: {secret: " + password + ", role: read}\n", 11, "same as"},
		{flow + "tokens:\n  a: {secret: x, role: send}\n", 10, "needs the flows"},
		{flow + "tokens:\n  a: {secret: x, role: send, flows: [g]}\n", 10, "no flow named"},
		{flow + "tokens:\n  a: {secret: x, role: read, flows: [f]}\n", 10, "does not limit"},
	} {
		_, err := load(t, c.content)
		mistakes, _ := errors.AsType[Mistakes](err)
		if len(mistakes) != 1 || mistakes[0].Line != c.line || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q\nwant one mistake, on line %d, with %q; got:\n%v", c.content, c.line, c.want, err)
		} else if strings.Contains(err.Error(), password) {
			t.Errorf("a secret is quoted: %v", err)
		}
	}
}
