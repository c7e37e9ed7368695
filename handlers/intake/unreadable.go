package intake

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"millrace/domain"
)

// WholeFile is the content type of an unreadable file that a retry would take for one record, though it may hold many.
const WholeFile = "application/vnd.millrace.file"

// UnreadableID names a record that cannot be read, by its id and its content. It is part of the stored format.
func UnreadableID(id string, digest [sha256.Size]byte) string {
	return fmt.Sprintf("%s!%x", id, digest[:8])
}

// Reread is the request that takes an unreadable record in after all, under the id that its source would have
// given it. A replacement is a JSON document, or a JSON string that holds the text of the record.
func Reread(m *domain.Message, record []byte, replacement json.RawMessage) Request {
	request := Request{ContentType: m.Document().Type, Body: record, Header: http.Header{}}
	if m.Envelope != nil {
		for name, value := range m.Headers {
			request.Header.Set(name, value)
		}
	}
	request.Header.Set(KeyHeader, m.ID[:strings.LastIndex(m.ID, "!")])
	var text string
	switch mediaType, _, _ := mime.ParseMediaType(request.ContentType); {
	case replacement == nil:
	case json.Unmarshal(replacement, &text) != nil:
		request.ContentType, request.Body = domain.JSONContent, replacement
	case mediaType == domain.JSONContent, mediaType == "":
		request.Body = []byte(text)
	default:
		request.ContentType, request.Body = mediaType+"; charset=utf-8", []byte(text)
	}
	return request
}
