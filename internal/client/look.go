package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"millrace/domain"
	"millrace/internal/wire"
)

// MaxPage is the largest page that the hub gives.
const MaxPage = 1000

// Pages reads a list page by page, from the query's cursor. Pages are as large as can be, unless the query has a limit.
func Pages[T any](ctx context.Context, c *Client, path string, filter url.Values) iter.Seq2[Answer[wire.List[T]], error] {
	return func(yield func(Answer[wire.List[T]], error) bool) {
		query := url.Values{"limit": {strconv.Itoa(MaxPage)}}
		maps.Copy(query, filter)
		for {
			page, err := Get[wire.List[T]](ctx, c, path, query)
			if !yield(page, err) || err != nil || page.Value.Next == nil {
				return
			}
			query.Set("cursor", *page.Value.Next)
		}
	}
}

// All reads the whole of a list.
func All[T any](ctx context.Context, c *Client, path string, filter url.Values) (items []T, err error) {
	for page, err := range Pages[T](ctx, c, path, filter) {
		if err != nil {
			return nil, err
		}
		items = append(items, page.Value.Items...)
	}
	return items, nil
}

// MessagePath is the path of a message, or of an action on it.
func MessagePath(number domain.Number, action ...string) string {
	return Path(append([]string{"messages", fmt.Sprint(number)}, action...)...)
}

// Message reads a message with its history.
func (c *Client) Message(ctx context.Context, number domain.Number) (Answer[wire.MessageDetail], error) {
	return Get[wire.MessageDetail](ctx, c, MessagePath(number), nil)
}

// Document is the one that a message now runs with: its own, or the latest edit.
func (c *Client) Document(ctx context.Context, number domain.Number) (*wire.Content, error) {
	m, err := c.Message(ctx, number)
	if err != nil {
		return nil, err
	}
	if m.Value.Erased {
		return nil, fmt.Errorf("message %d is erased: the hub no longer has its document", number)
	}
	for _, event := range slices.Backward(m.Value.Events) {
		if event.Document != nil {
			return event.Document, nil
		}
	}
	return nil, fmt.Errorf("the hub has no document for message %d", number)
}

// BytesOf gives a document or reply as a file would hold it.
func BytesOf(content *wire.Content) []byte {
	var text string
	switch {
	case content.Base64 != nil:
		return content.Base64
	case !isJSON(content.ContentType) && json.Unmarshal(content.Body, &text) == nil:
		return []byte(text)
	default:
		return content.Body
	}
}

// CursorBefore starts the list of messages at a number.
func CursorBefore(number domain.Number) string { return fmt.Sprint(number - 1) }
