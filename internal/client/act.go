package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"millrace/domain"
	"millrace/internal/document"
	"millrace/internal/wire"
)

// Act asks for an action, once: only the person can know whether to repeat one.
func Act[T, A any](ctx context.Context, c *Client, method, path string, action A) (Answer[T], error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(action); err != nil {
		return Answer[T]{}, fmt.Errorf("write the action: %w", err)
	}
	return act[T](ctx, c, Request{Method: method, Path: path, Body: body.Bytes()})
}

func act[T any](ctx context.Context, c *Client, request Request) (Answer[T], error) {
	answer, err := Do[T](ctx, c, request)
	if silence, ok := errors.AsType[*NoAnswer](err); ok && silence.Sent {
		err = fmt.Errorf("%w; the action may have taken effect, so look before repeating it", err)
	}
	return answer, err
}

// JSONOf checks a file's text, and gives it without a byte-order mark.
func JSONOf(text []byte) (json.RawMessage, error) {
	for doc, err := range document.Read(domain.JSONContent, text, nil) {
		if err != nil {
			return nil, err
		}
		text = doc.Bytes
	}
	return text, nil
}

func isJSON(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType) // the hub has read it already
	return strings.HasSuffix(mediaType, "json")
}

// Edit retries a message with a new document, in the format of the old.
func (c *Client) Edit(ctx context.Context, number domain.Number, replacement []byte, why wire.Action) (none Answer[wire.Acted], err error) {
	old, err := c.Document(ctx, number)
	if err != nil {
		return none, err
	}
	var value []byte
	switch {
	case isJSON(old.ContentType):
		value, err = JSONOf(replacement)
	case utf8.Valid(replacement):
		value, err = json.Marshal(string(replacement))
	default:
		err = errors.New("an edit must be UTF-8: save it as UTF-8")
	}
	if string(bytes.TrimSpace(value)) == "null" { // which the hub would take for no edit at all
		err = errors.New("it is null: give the whole document")
	}
	if err != nil {
		return none, fmt.Errorf("the new document: %w", err)
	}
	// Put together by hand, since an encoder would respace the document.
	reason, _ := json.Marshal(why.Reason) // a string always encodes
	body := fmt.Appendf(nil, `{"reason":%s,"body":%s}`, reason, value)
	return act[wire.Acted](ctx, c, Request{Method: http.MethodPost, Path: MessagePath(number, "retry"), Body: body})
}
