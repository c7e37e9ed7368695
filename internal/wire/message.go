package wire

import (
	"encoding/json"
	"time"

	"millrace/domain"
)

// Message is a row of the list of messages.
type Message struct {
	Number     domain.Number       `json:"number"`
	Flow       string              `json:"flow"`
	Group      string              `json:"group"`
	ID         string              `json:"id"`
	State      domain.MessageState `json:"state"`
	AcceptedAt time.Time           `json:"accepted_at"`
	TraceID    string              `json:"trace_id"`
	Sequence   domain.Sequence     `json:"sequence,omitempty"`
}

// MessageDetail is one message with its history.
type MessageDetail struct {
	Message
	Erased     bool            `json:"erased,omitempty"` // its events then show no content
	WaitingFor *domain.Waiting `json:"waiting_for,omitempty"`
	Entry      *Entry          `json:"entry,omitempty"`
	Events     []Event         `json:"events"`
}

// Event is one fact of the log.
type Event struct {
	Position domain.Position  `json:"position"`
	Type     domain.EventType `json:"type"`
	Time     time.Time        `json:"time"`
	Message  *domain.Number   `json:"message"`
	Flow     string           `json:"flow,omitempty"`
	Group    string           `json:"group,omitempty"`
	ID       string           `json:"id,omitempty"`
	Actor    string           `json:"actor"`
	Data     json.RawMessage  `json:"data"`

	// The rest are shown only in a message's own history.
	Document *Content `json:"document,omitempty"`
	Request  *Request `json:"request,omitempty"`
	Reply    *Content `json:"reply,omitempty"`
}

// Content is a document, a reply or an error. Body is JSON as it is, and any
// other text as a string; bytes that are not UTF-8 are in Base64 instead.
type Content struct {
	Status      int             `json:"status,omitempty"`
	ContentType string          `json:"content_type,omitempty"`
	Body        json.RawMessage `json:"body,omitempty"`
	Base64      []byte          `json:"base64,omitempty"`
}

// Request is a call as the flow describes it: the backend's own address and headers are not shown.
type Request struct {
	Backend string            `json:"backend"`
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Key     string            `json:"key"`
	Headers map[string]string `json:"headers,omitempty"`
	// Kind and Fields are those of a backend that is not HTTP. Method is then a word such as SQL, and Path is empty.
	Kind   string            `json:"kind,omitempty"`
	Fields map[string]string `json:"fields,omitempty"`
	// Repeat means that the body is left out, being that of the call before.
	Repeat bool `json:"repeat,omitempty"`
	Content
}
