package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/domain"
)

const password = "s3cr3t-Pa55"

var environment = map[string]string{"PASSWORD": password, "EMPTY": "", "TRICKY": "a: b\" #${PASSWORD}", "PORT": "81"}

// load saves the contents as 1.yaml, 2.yaml and so on, beside the file secret.txt.
func load(t *testing.T, contents ...string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	save := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	save("secret.txt", "from-a-file\r\n")
	var files []string
	for i, content := range contents {
		files = append(files, save(fmt.Sprintf("%d.yaml", i+1), content))
	}
	return Load(files, func(name string) (string, bool) {
		value, ok := environment[name]
		return value, ok
	})
}

func mustLoad(t *testing.T, contents ...string) *Config {
	t.Helper()
	c, err := load(t, contents...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func TestDefaults(t *testing.T) {
	c := mustLoad(t, testdata(t, "full.yaml"))
	tax, erp := c.Backends["tax"], c.Backends["erp"]
	equal(t, "default pool", c.Pools[DefaultPool].Workers, 64)
	equal(t, "retry", tax.Retry, Retry{8, time.Second, 5 * time.Minute})
	equal(t, "suspend", tax.Suspend, Suspend{5, 5 * time.Second, time.Minute})
	equal(t, "rate", tax.Rate, Rate{100, time.Second})
	equal(t, "unset timeout with room", tax.TimeoutIn(c.Flows["orders"]), 30*time.Second)
	equal(t, "unset timeout without room", tax.TimeoutIn(c.Flows["invoices"]), 8*time.Second)
	equal(t, "set timeout", erp.TimeoutIn(c.Flows["invoices"]), 10*time.Second)
	for status, want := range map[int]domain.Class{403: domain.ClassHalt, 404: domain.ClassRetry, 500: ""} {
		class, ok := tax.OnStatus.Class(status)
		equal(t, fmt.Sprint("class of ", status), class, want)
		equal(t, fmt.Sprint("rule for ", status), ok, want != "")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "backends:\n  a:\n    url: http://a\n    timeout: 5s\n  b:\n    url: http://b\n    timeout: 5s\n"
	want := string(mustLoad(t, clean).Public())
	for name, content := range map[string]string{
		"BOM and CRLF":    byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n"),
		"markers":         "# hub\n---\n" + clean + "...\n",
		"directive":       "%YAML 1.2\n---\n" + clean + "---\n# the end\n",
		"no last newline": strings.TrimSpace(clean),
		"blank sections":  clean + "flows:\ntokens:\n",
		"trailing tabs":   strings.ReplaceAll(clean, "5s\n", "5s\t\n"),
		"merge":           "backends:\n  a: &a\n    url: http://a\n    timeout: 5s\n  b:\n    url: http://b\n    <<: *a\n",
		"merge list":      "x-t: &t {timeout: 5s}\nx-u: &u {timeout: 9s, url: 'http://a'}\nbackends:\n  a: {<<: [*t, *u]}\n  b: {<<: *t, url: 'http://b'}\n",
		"inline maps":     "backends: {a: {url: http://a, timeout: 5s}, b: {timeout: 5s, url: http://b}}\n",
		"JSON":            `{"backends": {"a": {"url": "http://a", "timeout": "5s"}, "b": {"url": "http://b", "timeout": "5s"}}}`,
	} {
		t.Run(name, func(t *testing.T) { equal(t, "configuration", string(mustLoad(t, content).Public()), want) })
	}
}

func TestSubstitution(t *testing.T) {
	for typed, want := range map[string]string{
		"Bearer ${PASSWORD}":       "Bearer " + password,
		"${TRICKY}":                environment["TRICKY"],
		"${UNSET:-a}${EMPTY:-b}":   "ab",
		"${PORT:-80}${UNSET:-}":    "81",
		"${file:secret.txt}":       "from-a-file",
		"$${PORT} costs $5":        "${PORT} costs $5",
		"a\tb":                     "a\tb",
		"007":                      "007",
		"1.10":                     "1.10",
		"1_000":                    "1_000",
		"x # ${UNSET}, commented.": "x",
	} {
		c := mustLoad(t, "backends:\n  a:\n    url: http://a\n    headers:\n      X-A: "+typed+"\n")
		equal(t, typed, c.Backends["a"].Headers["X-A"].Reveal(), want)
	}
}

func TestLaterFilesOverrideKeyByKey(t *testing.T) {
	c := mustLoad(t,
		"backends:\n  a: &a {url: '${UNSET}', retry: {attempts: 3, backoff: 2s}, rate: 1/s}\n  b: *a\n",
		"backends:\n  a: {url: 'http://a', retry: {attempts: 4}, rate: null}\n  b: {url: 'http://b'}\n",
		"backends:\n  # a: {}\n", "")
	equal(t, "merged", c.Backends["a"].Retry, Retry{4, 2 * time.Second, 5 * time.Minute})
	equal(t, "removed", c.Backends["a"].Rate, Rate{})
	equal(t, "alias untouched", c.Backends["b"].Retry.Attempts, 3)
}

func TestEveryMistakeIsListedWithItsFileAndLine(t *testing.T) {
	_, err := load(t,
		"backends:\r\n  # the ERP\r\n\r\n  a:\r\n    url: http://a\r\n    timeout: 30\r\n    rate: 1/s\r\npool: {}\r\n",
		"backends:\n  a:\n    rate: fast\n    retry: {tries: 1}\n")
	mistakes, _ := errors.AsType[Mistakes](err)
	var places []string
	for _, m := range mistakes {
		places = append(places, fmt.Sprintf("%s:%d", filepath.Base(m.File), m.Line))
	}
	if want := []string{"1.yaml:6", "1.yaml:8", "2.yaml:3", "2.yaml:4"}; !slices.Equal(places, want) {
		t.Errorf("got %v, want %v:\n%v", places, want, err)
	}
}
