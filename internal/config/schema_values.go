package config

import (
	"encoding/json"
	"maps"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// keys are those of a section.
type keys map[string]*schema

// with adds more keys in place.
func (k keys) with(more keys) keys {
	maps.Copy(k, more)
	return k
}

// values makes the schemas of single values, which may hold ${...} or not.
// Every value may be null, and no key is required, since a file may only override another.
type values struct{ substituted bool }

const durationPattern = `(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+`

func (v values) matching(description, pattern string, types ...string) *schema {
	pattern = "^(" + pattern + ")$"
	if v.substituted {
		pattern += `|\$\{.+\}`
	}
	return &schema{Description: description, Types: append(types, "string", "null"), Pattern: pattern}
}

func (v values) duration(description string) *schema { return v.matching(description, durationPattern) }

func (v values) integer(description string) *schema {
	return v.matching(description, `[-+]?[0-9_]+`, "integer")
}

func (v values) count(description string) *schema {
	s := v.integer(description)
	s.Minimum = new(1.0)
	return s
}

func (v values) boolean(description string) *schema {
	return v.matching(description, "true|false|True|False|TRUE|FALSE", "boolean")
}

func (v values) word(description string, words ...string) *schema {
	enum := make([]any, len(words))
	for i, word := range words {
		enum[i] = word
	}
	s := &schema{Description: description, AnyOf: []*schema{{Enum: enum}, {Type: "null"}}}
	if v.substituted {
		s.AnyOf = append(s.AnyOf, &schema{Type: "string", Pattern: `\$\{.+\}`})
	}
	return s
}

func textSchema(description string) *schema {
	return &schema{Description: description, Types: []string{"string", "number", "boolean", "null"}}
}

func listSchema(description string, item *schema) *schema {
	return &schema{Description: description, Types: []string{"array", "null"}, Items: item}
}

func mapSchema(description string, value *schema) *schema {
	return &schema{Description: description, Types: []string{"object", "null"}, AdditionalProperties: value}
}

func namedSchema(description string, value *schema) *schema {
	s := mapSchema(description, value)
	s.PropertyNames = &schema{Pattern: safeName.String()}
	return s
}

func sectionSchema(description string, known keys) *schema {
	s := mapSchema(description, &schema{Not: &schema{}})
	s.Properties = known
	return s
}

// Schema describes a configuration file to editors, as JSON Schema. [Load] checks much that it cannot.
func Schema() ([]byte, error) {
	root := sectionSchema("The configuration of a Millrace hub. `millrace check` finds what an editor cannot.", topKeys())
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "Millrace"
	root.PatternProperties = keys{"^x-": {Description: "Ignored: a place for YAML anchors."}}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}
