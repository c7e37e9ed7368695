package console

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"

	"millrace/internal/wire"
)

// text is a document, a request or a reply, ready to be shown.
type text struct {
	Text   string
	Cut    bool
	Base64 bool // it is not UTF-8
}

// maxIndented keeps a large and deeply nested document from swelling with white space.
const maxIndented = 256 << 10

// textOf lays JSON out without parsing a number, so every digit stays.
func textOf(content wire.Content) text {
	var plain string
	switch body := content.Body; {
	case len(content.Base64) > 0:
		return text{Text: base64.StdEncoding.EncodeToString(content.Base64), Base64: true}
	case bytes.HasPrefix(body, []byte(`"`)) && !strings.Contains(content.ContentType, "json") && json.Unmarshal(body, &plain) == nil:
		return text{Text: plain}
	}
	var indented bytes.Buffer
	if len(content.Body) > maxIndented || json.Indent(&indented, content.Body, "", "  ") != nil {
		return text{Text: string(content.Body)}
	}
	return text{Text: strings.TrimSpace(indented.String())}
}

// within cuts a text to a size.
func (t text) within(size int) text {
	if len(t.Text) > size {
		t.Text, t.Cut = strings.ToValidUTF8(t.Text[:size], ""), true
	}
	return t
}

// documentOf is the document that a message runs with: its own, or the last edit.
func documentOf(m *wire.MessageDetail) (document wire.Content) {
	for _, e := range m.Events {
		if e.Document != nil {
			document = *e.Document
		}
	}
	return document
}
