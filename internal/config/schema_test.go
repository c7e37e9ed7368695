package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// stranger is near no key or word, so the decoder answers it with all that it knows.
const stranger = "00000000000000000000"

func publishedSchema(t *testing.T) *schema {
	text, err := Schema()
	published := new(schema)
	if err := errors.Join(err, json.Unmarshal(text, published)); err != nil {
		t.Fatal(err)
	}
	return published
}

// offered is what the decoder suggests in place of the stranger in a document.
func offered(t *testing.T, document string) []string {
	file := filepath.Join(t.TempDir(), "millrace.yaml")
	if err := os.WriteFile(file, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load([]string{file}, func(string) (string, bool) { return "", false })
	mistakes, _ := errors.AsType[Mistakes](err)
	for _, m := range mistakes {
		if _, list, found := strings.Cut(m.Fix, ": "); found && strings.Contains(m.Problem, stranger) {
			return slices.Sorted(strings.SplitSeq(list, ", "))
		}
	}
	t.Fatalf("%s gives %v", document, err)
	return nil
}

func kindWithKey(key string) BackendKind {
	for _, kind := range backendKinds() {
		if slices.Contains(kind.backendKeys(), key) {
			return kind.name
		}
	}
	return ""
}

// sourceKindWith names a kind of source that has a key of its own, if one does.
func sourceKindWith(key string) string {
	for _, name := range slices.Sorted(maps.Keys(sourceKinds)) {
		if sourceKinds[name].keys(outsideFlows)[key] != nil {
			return name
		}
	}
	return ""
}

func TestTheSchemaHasTheDecodersKeysAndWords(t *testing.T) {
	var walk func(s *schema, place string)
	walk = func(s *schema, place string) {
		under := func(key string) string { return fmt.Sprintf(place, "{"+key+": %s}") }
		var described []string
		probe := place
		switch {
		case s.Properties != nil:
			described, probe = slices.Collect(maps.Keys(s.Properties)), fmt.Sprintf(place, "{%s: 1}")
			for key, value := range s.Properties {
				if key == "on_gap" { // it is read only in this mode
					key = "mode: sequence, " + key
				}
				if kind := kindWithKey(key); kind != "" && strings.HasPrefix(place, "{backends:") && strings.Count(place, "{") == 2 {
					key = "kind: " + string(kind) + ", " + key
				}
				if kind := sourceKindWith(key); kind != "" && place == `{sources: {"400": %s}}` {
					key = "kind: " + kind + ", " + key
				}
				walk(value, under(key))
			}
		case s.AnyOf != nil:
			for _, word := range s.AnyOf[0].Enum {
				described = append(described, fmt.Sprint(word))
			}
		case s.Items != nil:
			walk(s.Items, fmt.Sprintf(place, "[%s]"))
		case s.AdditionalProperties != nil:
			walk(s.AdditionalProperties, under(`"400"`)) // fit for a name, a header and a status
		}
		if s.Description == "" {
			t.Errorf("%s has no description", place)
		}
		if slices.Sort(described); described != nil {
			if known := offered(t, fmt.Sprintf(probe, `"`+stranger+`"`)); !slices.Equal(known, described) {
				t.Errorf("at %s the decoder takes %v, and the schema %v", place, known, described)
			}
		}
	}
	walk(publishedSchema(t), "%s")
}

func TestTheSchemaPassesRightFilesAndFailsWrongOnes(t *testing.T) {
	resolved, err := publishedSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	valid := map[string]bool{
		`backends: {a: {timeout: "${T:-5s}", max_calls: "${N}", rate: "${N}/s", retry: {backoff: "${N}ms"}}}`: true,
		`{x-shared: [1], backends: {a: null}, pools: {default: {workers: 1_000}}}`:                            true,
		`backends: {a: {timeout: 30}}`:          false,
		`backends: {a: {timeout: soon}}`:        false,
		`backends: {a: {timeuot: 30s}}`:         false,
		`backends: {a: {on_status: {4: fail}}}`: false,
		`pools: {a: {workers: 0}}`:              false,
		`tokens: {a: {role: admin}}`:            false,
		`flows: {a: {deadline: "${D}"}}`:        false,
	}
	examples, _ := filepath.Glob("../../examples/*/millrace.yaml")
	if len(examples) == 0 {
		t.Error("no examples were found")
	}
	for _, file := range append(examples, "testdata/full.yaml") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		valid[string(text)] = true
	}
	for document, want := range valid {
		var value any
		if err := yaml.Unmarshal([]byte(document), &value); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(value); (err == nil) != want {
			t.Errorf("%s\ngives %v", document, err)
		}
	}
}
