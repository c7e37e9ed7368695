package expr

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"millrace/internal/document"
)

// value is what jq works on: a document.Value, whose numbers may also be int or,
// from the date functions alone, float64.
type value = any

// Scope says which variables exist where an expression is used.
type Scope int

const (
	// Intake is the scope of split, id, group and order.by, which run before a message is accepted.
	Intake Scope = iota
	// Step is the scope of a flow's steps and result.
	Step
	// Bare has no variables: it is the scope of a batch, which belongs to no one message.
	Bare
)

const (
	messageVariable = "$message"
	stepsVariable   = "$steps"
)

func (s Scope) variables() []string {
	switch s {
	case Bare:
		return nil
	case Intake:
		return []string{messageVariable, "$headers", eventVariable}
	default:
		return []string{messageVariable, stepsVariable, "$id", "$group", "$number", "$accepted_at", "$key", "$headers", eventVariable}
	}
}

// Env holds the values of variables. Only those that an expression mentions are built.
// A nil document, and an empty ID, Group or Key, is null.
type Env struct {
	Message        *document.Document
	Steps          map[string]*document.Document
	ID, Group, Key string
	Number         int64
	AcceptedAt     time.Time
	Headers        map[string]string
	Lookups        Lookups
}

// Reply returns {status, body}, the input of a step's classify expression.
func Reply(status int, body *document.Document) *document.Document {
	if body == nil {
		body = document.Stored("", nil, nil)
	}
	return document.Composed(body.Size(), func() (document.Value, error) {
		tree, err := body.Value()
		return map[string]any{"status": json.Number(strconv.Itoa(status)), "body": tree}, err
	})
}

// load returns a document's tree, and raises the budget in step with its size.
func (m *machine) load(source *document.Document) (value, error) {
	if source == nil {
		return nil, nil
	}
	m.allowFor(source.Size())
	return source.Value()
}

func (m *machine) variable(name string, env *Env, uses *usage) (value, error) {
	switch name {
	case messageVariable:
		return m.load(env.Message)
	case stepsVariable:
		return m.replies(env, uses)
	case "$id":
		return textOrNull(env.ID), nil
	case "$group":
		return textOrNull(env.Group), nil
	case "$key":
		return textOrNull(env.Key), nil
	case "$number":
		return json.Number(strconv.FormatInt(env.Number, 10)), nil
	case "$accepted_at":
		return env.AcceptedAt.UTC().Format(time.RFC3339Nano), nil
	}
	return env.headers(name == eventVariable), nil
}

func (m *machine) replies(env *Env, uses *usage) (value, error) {
	names := uses.steps
	if uses.allSteps {
		names = sortedKeys(env.Steps)
	}
	replies := make(map[string]any, len(names))
	for _, name := range names {
		reply, err := m.load(env.Steps[name])
		if err != nil {
			return nil, fmt.Errorf("read the reply of step %s: %w", name, err)
		}
		replies[name] = reply
	}
	return replies, nil
}

func textOrNull(text string) value {
	if text == "" {
		return nil
	}
	return text
}

// AttributePrefix marks a CloudEvent's attributes among a message's kept headers, with which they are stored
// and erased. No header's name can hold a colon.
const AttributePrefix = "ce:"

const eventVariable = "$event"

// headers builds $headers or $event. The latter is null unless the message came as a CloudEvent.
func (env *Env) headers(ofEvent bool) value {
	found := map[string]any{}
	for name, text := range env.Headers {
		if name, isAttribute := strings.CutPrefix(name, AttributePrefix); isAttribute == ofEvent {
			found[name] = text
		}
	}
	if ofEvent && len(found) == 0 {
		return nil
	}
	return found
}
