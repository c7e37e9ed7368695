package intake

import (
	"encoding/json"
	"fmt"
	"mime"
	"strings"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

// Edit checks a replacement for a message's document, and returns its bytes and
// content type. A JSON document is given as it is, and any other as a JSON string.
// The message keeps its id, its group and its place.
func Edit(flow *config.Flow, m *domain.Message, group string, replacement json.RawMessage) (body []byte, contentType string, err error) {
	body, contentType = replacement, m.Document().Type
	if mediaType, _, _ := mime.ParseMediaType(contentType); !strings.HasSuffix(mediaType, "json") {
		var text string
		if json.Unmarshal(replacement, &text) != nil {
			return nil, "", &InvalidError{Detail: "the message is XML or other text: give body as a JSON string that holds the whole document"}
		}
		body, contentType = []byte(text), mediaType+"; charset=utf-8"
	}
	if len(body) == 0 {
		return nil, "", &InvalidError{Detail: "the body is empty: give the whole document"}
	}
	doc, err := document.ReadOne(contentType, body, flow.Arrays, 1)
	if err != nil {
		return nil, "", err
	}
	env := &expr.Env{Message: doc}
	if m.Envelope != nil {
		env.Headers = m.Headers
	}
	// Any other group would be served out of that group's order.
	if edited, err := name("group", flow.Group, env); err == nil && flow.Group != nil && group != "" && edited != group {
		return nil, "", &InvalidError{Detail: fmt.Sprintf(
			"the edit moves the message from group %q to %q: discard it instead, and send the new document", group, edited)}
	}
	return body, contentType, nil
}
