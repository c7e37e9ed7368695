package config

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func lookUpTestVariable(name string) (string, bool) {
	value, ok := environment[name]
	return value, ok
}

var fuzzedConfigurations = []string{
	`x-a: &a {timeout: 5s, rate: 5/10s, on_status: {5xx: retry}}
backends:
  a: {<<: *a, url: "https://u:${PASSWORD}@h:${PORT:-1}/p", headers: {X-A: b}}
flows:
  f:
    order: {by: .n, mode: window, window: 1s}
    csv: {delimiter: ";", columns: [n]}
    steps:
      - {name: s, backend: a, batch: {size: 2}, compensate: {path: '/\(.n)'}}
      - name: t
        backend: {choose: .b, among: [a]}
        template: |
          <a>\($steps.s)</a>
`,
	`backends:
  m: {kind: mail, url: "smtps://h", from: a@b.c}
  d: {kind: sql, url: "postgres://u:${PASSWORD}@h/d"}
  r: {kind: lookups}
lookups: {l: {backend: d, query: SELECT 1, key: k}}
flows:
  f:
    on_failure: return
    deadline: 1m
    steps:
      - {name: s, backend: d, statement: SELECT @a, params: {a: 'lookup("l"; .a)'}, ok_if: .a}
      - {name: t, backend: m, to: [a@b.c], subject: .a, for_each: {items: ".l[]"}}
      - {name: u, backend: r, lookups: [l]}
rtil: {TAX: {flow: f, load_step: s}}
notify: {n: {backend: m, to: [a@b.c]}}
tokens: {t: {secret: "${PASSWORD}", role: send, flows: [f]}}
`,
	`backends:
  k: {kind: kafka, url: "kafka://a,b:1", topic: t, user: u, password: "${PASSWORD}"}
flows: {f: {steps: [{name: s, backend: k, partition_key: .a}]}}
sources:
  n: {kind: nats, url: "nats://a", subject: a.*, flow: f}
  t: {kind: table, url: "postgres://h/d", table: a.b, flag: f, flow: f}
  c: {kind: schedule, cron: "0 6 * * MON", flow: f}
  d: {kind: folder, url: ./in, match: "*.csv", flow: f}
subscriptions: {s: {backend: k, types: [message.*]}}
signatures: {f: {secret: whsec_YWJj}}
`,
}

func FuzzLoad(f *testing.F) {
	path := filepath.Join(f.TempDir(), "fuzzed.yaml")
	read := func(tb testing.TB, content string) (*Config, error) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			tb.Fatal(err)
		}
		return Load([]string{path}, lookUpTestVariable)
	}
	for _, seed := range fuzzedConfigurations {
		if _, err := read(f, seed); err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	for _, odd := range []string{"", "&a", "!!str", "*", "? ", "|", "[&a]", "[!!str]", "{? }", "{&a}", "{<<}", "[[]]", "[~]", "{a}", "- ", "''"} {
		f.Add(odd)
		f.Add("flows:\n  f:\n    steps: " + odd)
		for _, value := range []string{"5s", ".n", "[n]", "{X-A: b}", "[a]", ".b", "{size: 2}"} {
			f.Add(strings.Replace(fuzzedConfigurations[0], value, odd, 1))
		}
	}
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "file") { // it could name any file on the machine
			return
		}
		c, err := read(t, content)
		if err != nil {
			if _, explained := errors.AsType[Mistakes](err); !explained || strings.Contains(err.Error(), password) {
				t.Fatal(err)
			}
			return
		}
		if bytes.Contains(c.Public(), []byte(password)) {
			t.Fatalf("the secret is shown: %s", c.Public())
		}
		for name, flow := range c.Flows {
			recorded, err := ParseFlow(name, flow.Definition())
			if err != nil || !bytes.Equal(recorded.Definition(), flow.Definition()) {
				t.Fatalf("%s does not read back as it was recorded: %v", flow.Definition(), err)
			}
		}
	})
}

func FuzzSubstitution(f *testing.F) {
	f.Add("a$${b}${NAME}${OTHER:-c}${", "${NAME}")
	f.Fuzz(func(t *testing.T, text, value string) {
		substitute := func(raw string) (string, bool) {
			variables := func(name string) (string, bool) { return value, name == "NAME" }
			resolved, _, ok := field{decoder: newDecoder(variables)}.substitute(raw)
			return resolved, ok
		}
		escaped := strings.ReplaceAll(text, "${", "$${")
		if got, ok := substitute(escaped + " ${NAME}" + escaped); !ok || got != text+" "+value+text {
			t.Fatalf("%q around %q gives %q, %t", escaped, value, got, ok)
		}
		if strings.Contains(text, "${file:") { // it could name any file on the machine
			return
		}
		if got, ok := substitute(text); !strings.Contains(text, "${") && (!ok || got != text) {
			t.Fatalf("%q gives %q, %t", text, got, ok)
		}
	})
}
