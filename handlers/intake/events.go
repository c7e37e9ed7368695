package intake

import (
	"iter"
	"maps"

	"millrace/internal/document"
	"millrace/internal/expr"
)

// eventData yields the data of a request's CloudEvents, with the reader set to each event in turn.
func (r *reader) eventData() iter.Seq2[*document.Document, error] {
	return func(yield func(*document.Document, error) bool) {
		kept := r.env.Headers
		for event, err := range document.ReadEvents(r.request.ContentType, r.request.Header, r.request.Body, r.flow.Arrays) {
			r.event, r.eventStart, r.envelope = &event, r.count, nil
			r.env.Headers = make(map[string]string, len(kept)+len(event.Attributes))
			maps.Copy(r.env.Headers, kept)
			for name, value := range event.Attributes {
				r.env.Headers[expr.AttributePrefix+name] = value
			}
			if !yield(event.Data, err) {
				return
			}
		}
	}
}

// identifyEvent fills in from the current event what the flow does not say.
func (r *reader) identifyEvent(identity *Identity, line int) error {
	if key, given := r.event.Attributes["partitionkey"]; given && r.flow.Group == nil {
		if problem := checkName(key); problem != "" {
			return &InvalidError{Line: line, Detail: "the event's partitionkey " + problem}
		}
		identity.Group = key
	}
	if r.flow.ID != nil {
		return nil
	}
	identity.ID = r.event.Identity()
	if problem := checkName(identity.ID); problem != "" {
		return &InvalidError{Line: line, Detail: "the event's source with its id " + problem}
	}
	if r.flow.Split != nil {
		identity.ID = withPlace(identity.ID, r.count-r.eventStart)
	}
	return nil
}
