package operations

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/internal/document"
	"millrace/internal/wire"
)

// ContentOf shows bytes in JSON without changing a digit.
func ContentOf(contentType string, body []byte) wire.Content {
	content := wire.Content{ContentType: contentType}
	switch text, isJSON := document.Stored(contentType, body, nil).RawJSON(); {
	case len(body) == 0:
	case isJSON:
		content.Body = text
	case utf8.Valid(body):
		content.Body, _ = json.Marshal(string(body)) // a string always encodes
	default:
		content.Base64 = body
	}
	return content
}

// RequestOf shows a request as its flow describes it.
func RequestOf(backend, key string, request *backends.Request) *wire.Request {
	shown := &wire.Request{Backend: backend, Method: request.Method, Path: request.Path, Key: key, Content: ContentOf(request.ContentType, request.Body)}
	if len(request.Query) > 0 {
		separator := "?"
		if strings.Contains(shown.Path, "?") {
			separator = "&"
		}
		shown.Path += separator + request.Query.Encode()
	}
	if request.Kind != "" {
		shown.Kind, shown.Fields = string(request.Kind), map[string]string{}
		for name, values := range request.Fields {
			shown.Fields[name] = strings.Join(values, ", ")
		}
	}
	for name := range request.Header {
		if shown.Headers == nil {
			shown.Headers = map[string]string{}
		}
		shown.Headers[name] = request.Header[name][0]
	}
	return shown
}

const excerptRunes = 300

// withExcerpt adds the start of a reply or an error to a cause, on one line.
func withExcerpt(cause string, body []byte) string {
	text := []rune(strings.Join(strings.Fields(domain.MakeStorable(string(body[:min(len(body), 4*excerptRunes)]))), " "))
	switch {
	case len(text) == 0:
		return cause
	case len(text) > excerptRunes:
		return cause + ": " + string(text[:excerptRunes]) + "…"
	default:
		return cause + ": " + string(text)
	}
}

// recordOf shows what only claims to be JSON as the text that it is, ready to be corrected.
func recordOf(contentType string, body []byte) wire.Content {
	if strings.Contains(contentType, "json") && !json.Valid(body) {
		contentType = "text/plain"
	}
	return ContentOf(contentType, body)
}

// causeOf puts an entry's cause on one line, with the start of its evidence.
func causeOf(entry domain.Entry, evidence []byte) string {
	if entry.Source == "" {
		return withExcerpt(entry.Cause, evidence)
	}
	cause := strings.TrimSuffix("source "+entry.Source+", "+entry.Place, ", ") + ": " + entry.Cause
	if len(evidence) > 0 {
		cause += ". It reads"
	}
	return withExcerpt(cause, evidence)
}
