package steps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

// BatchItem appends one message's part of a batch, {"key": …, "body": …}, to those before it.
func BatchItem(items []byte, key string, request *backends.Request, scope *Scope) ([]byte, *ExpressionError) {
	body := request.Body
	if request.ContentType != domain.JSONContent {
		var err error
		if body, err = scope.Input.JSON(); err != nil {
			return items, &ExpressionError{"body", err}
		}
	}
	if len(items) > 0 {
		items = append(items, ',')
	}
	items = append(append(append(items, `{"key":"`...), key...), `","body":`...)
	return append(append(items, body...), '}'), nil
}

// BatchRequest builds the one request for some items from [BatchItem]. It has no key of its own.
func BatchRequest(step *config.Step, items []byte) (*backends.Request, *ExpressionError) {
	request := &backends.Request{Method: step.Method, ContentType: domain.JSONContent}
	request.Body = append(append(append(make([]byte, 0, len(items)+2), '['), items...), ']')
	var err error
	if request.Path, err = step.Path.Path(nil, nil); err != nil {
		return nil, &ExpressionError{"path", err}
	}
	if step.Batch.Body != nil {
		if request.Body, err = step.Batch.Body.JSON(document.Stored(domain.JSONContent, request.Body, nil), &expr.Env{}); err != nil {
			return nil, &ExpressionError{"batch.body", err}
		}
	}
	return request, nil
}

// BatchResults classes the reply to a batch: for each item, or, if the call
// failed as a whole, for all of them. There is one judge for each item.
func BatchResults(judges []Judge, got backends.Result) (each []*domain.Result, whole *domain.Result) {
	lead := judges[0]
	if got.Failure != nil {
		return nil, lead.Result(got)
	}
	if class, _ := lead.byStatus(got); class != domain.ClassOK {
		if len(judges) > 1 { // classify and ok_if speak of one item
			return nil, lead.explained(lead.unread(got), got)
		}
		return nil, lead.Result(got)
	}
	replies, err := itemReplies(lead.Flow, lead.Flow.Steps[lead.Call.Index].Batch, got, len(judges))
	if err != nil {
		whole = lead.unread(got)
		whole.Class, whole.Resent = domain.ClassRetry, true // it said yes, but not to which
		whole.Cause = fmt.Sprintf("backend %s answered a batch with %d, but %v", lead.Backend.Name, got.Status, err)
		whole.Fix = "Set `batch.replies` to an expression that gives an array with one reply for each item, in order."
		return nil, whole
	}
	for i, judge := range judges {
		if replies != nil {
			got.ContentType, got.Body = domain.JSONContent, replies[i]
		}
		each = append(each, judge.Result(got))
	}
	if replies == nil && len(judges) > 1 {
		if whole = refusedAsOne(each, got); whole != nil {
			return nil, whole
		}
	}
	return each, nil
}

// refusedAsOne looks at a reply that the items share. If it is an error it may
// be about just one of them, so it settles none: not even a status that counts
// as ok, such as a 409 for "already imported".
func refusedAsOne(each []*domain.Result, got backends.Result) (whole *domain.Result) {
	accepted := slices.IndexFunc(each, func(r *domain.Result) bool { return r.Class == domain.ClassOK })
	switch {
	case accepted < 0:
		return each[0]
	case got.Status/100 == 2:
		return nil
	}
	whole = each[accepted]
	whole.Class, whole.Cause = domain.ClassFail, fmt.Sprintf("a batch was answered with %d, which may be about only one of its items", got.Status)
	return whole
}

// itemReplies finds each item's reply. It is nil when the backend answers for the batch as a whole.
func itemReplies(flow *config.Flow, batch *config.Batch, got backends.Result, count int) ([]json.RawMessage, error) {
	list := bytes.TrimSpace(got.Body)
	if batch.Replies != nil {
		var err error
		if list, err = batch.Replies.JSON(document.Stored(got.ContentType, got.Body, flow.Arrays), &expr.Env{}); err != nil {
			return nil, fmt.Errorf("`batch.replies` (%s) failed on the reply", batch.Replies)
		}
	} else if !bytes.HasPrefix(list, []byte("[")) {
		return nil, nil
	}
	var replies []json.RawMessage
	if json.Unmarshal(list, &replies) != nil || len(replies) != count {
		return nil, errors.New("without exactly one reply for each item")
	}
	return replies, nil
}
