package api

import (
	"github.com/google/jsonschema-go/jsonschema"

	"millrace/domain"
	"millrace/internal/export"
)

// The parameters that routes share.
var (
	paged        = []string{"limit", "cursor"}
	past         = []string{"as_of"}
	inboxFilters = []string{"flow", "group", "backend", "step", "kind", "cause"}
	eventFilters = []string{"after", "type", "flow", "message", "actor", "since", "until"}
)

type parameter struct {
	Name        string             `json:"name"`
	In          string             `json:"in"`
	Description string             `json:"description"`
	Required    bool               `json:"required,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

func parameterDocs() map[string]parameter {
	text, whole := &jsonschema.Schema{Type: "string"}, &jsonschema.Schema{Type: "integer", Minimum: new(0.0)}
	instant := &jsonschema.Schema{Type: "string", Format: "date-time"}
	query := func(name string, schema *jsonschema.Schema, description string) parameter {
		return parameter{Name: name, In: "query", Description: description, Schema: schema}
	}
	header := func(name, description string) parameter {
		return parameter{Name: name, In: "header", Description: description, Schema: text}
	}
	path := func(name string, schema *jsonschema.Schema, description string) parameter {
		return parameter{Name: name, In: "path", Description: description, Required: true, Schema: schema}
	}
	docs := map[string]parameter{
		"{flow}":        path("flow", text, "A flow's name."),
		"{group}":       path("group", text, "A group's name, percent-encoded, slashes included."),
		"{name}":        path("name", text, "Its name in the configuration."),
		"{number}":      path("number", whole, "The number that the hub gave the message."),
		"message state": query("state", words(domain.MessageStates()...), "Only messages in this state."),
		"group state":   query("state", words(domain.GroupStates()...), "Only groups in this state."),
	}
	for _, p := range []parameter{
		query("limit", &jsonschema.Schema{Type: "integer", Minimum: new(1.0)}, "The most items on a page: 100 by default, and never over 1,000."),
		query("cursor", text, "The `next` of the page before."),
		query("as_of", text, "Shows the list as it stood at this position, or this RFC 3339 time."),
		query("flow", text, "Only this flow."),
		query("group", text, "Only this group."),
		query("id", text, "Only messages with this id."),
		query("trace_id", text, "Only messages in this trace: its id, or a whole traceparent."),
		query("backend", text, "Only entries about this backend."),
		query("step", text, "Only entries about this step."),
		query("kind", words(domain.Kinds()...), "Only entries of this kind."),
		query("cause", text, "Only entries with this cause, as the list of causes gives it."),
		query("rate", whole, "The most entries acted on in a second: 5,000 by default."),
		query("after", whole, "Only events after this position."),
		query("type", &jsonschema.Schema{Type: "array", Items: text}, "Only these types of event, or beginnings such as `message.*`."),
		query("message", whole, "Only the events of the message with this number."),
		query("actor", text, "Only what this token or person did."),
		query("since", instant, "Only events from this time on."),
		query("until", instant, "Only events before this time."),
		query("format", words(export.Formats()...), "NDJSON by default."),
		query("bodies", &jsonschema.Schema{Type: "boolean"}, "Whether documents and replies are included."),
		header("Idempotency-Key", "The message's id, in a flow without `id`."),
		header("Prefer", "`wait=SECONDS` waits for the end of a single message."),
		header("traceparent", "The trace that the message's calls continue."),
		header("tracestate", "Passed on with traceparent."),
		header("Last-Event-ID", "When following, the position to go on after."),
	} {
		docs[p.Name] = p
	}
	return docs
}

func words[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}
