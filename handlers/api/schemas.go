package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"millrace/domain"
	"millrace/internal/wire"
)

// schemas are those of the bodies and answers, by name.
type schemas map[string]*jsonschema.Schema

// specialTypes are those whose JSON cannot be told from their Go.
func specialTypes() map[reflect.Type]*jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():     {Description: "Any JSON. Its numbers keep their digits."},
		reflect.TypeFor[json.Number]():         {Type: "integer"},
		reflect.TypeFor[[]byte]():              {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[domain.Time]():         {Type: "string", Format: "date-time"},
		reflect.TypeFor[time.Time]():           {Type: "string", Format: "date-time"},
		reflect.TypeFor[domain.MessageState](): words(domain.MessageStates()...),
		reflect.TypeFor[domain.GroupState]():   words(domain.GroupStates()...),
		reflect.TypeFor[domain.Kind]():         words(domain.Kinds()...),
		reflect.TypeFor[domain.BackendState](): words(domain.BackendActive, domain.BackendIsSuspended, domain.BackendIsHalted),
		reflect.TypeFor[wire.SourceState]():    words(wire.SourceStates()...),
		reflect.TypeFor[wire.Status]():         words(wire.Accepted, wire.Duplicate, wire.Conflict),
		reflect.TypeFor[wire.NodeState]():      words(wire.NodeStarting, wire.NodeActive, wire.NodeOutdated, wire.NodeStopping, wire.NodeLapsed),
	}
}

// refer adds a type's schema, and returns a reference to it. A request may hold
// no unknown key, while an answer may gain some in a later release.
func (s schemas) refer(t reflect.Type, isAnswer bool) (*jsonschema.Schema, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: specialTypes()})
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", t, err)
	}
	if t.Kind() != reflect.Struct {
		return schema, nil
	}
	if isAnswer {
		allowMoreKeys(schema)
	}
	name := capitalised(t.Name())
	if generic, _, isList := strings.Cut(name, "["); isList {
		name = strings.TrimSuffix(name[strings.LastIndex(name, ".")+1:], "]") + generic
	}
	s[name] = schema
	return &jsonschema.Schema{Ref: "#/components/schemas/" + name}, nil
}

func allowMoreKeys(s *jsonschema.Schema) {
	if s.Items != nil {
		allowMoreKeys(s.Items)
	}
	for _, property := range s.Properties {
		s.AdditionalProperties = nil
		allowMoreKeys(property)
	}
}

func capitalised(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
