package expr

import "strings"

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
