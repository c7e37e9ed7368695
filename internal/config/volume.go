package config

import (
	"strings"
	"time"

	"millrace/domain"
	"millrace/internal/expr"
)

// Batch lets several messages share one call of a step.
type Batch struct {
	Size    int
	Wait    time.Duration
	Body    *expr.Expr // from the array of {key, body} to the request's body; nil sends the array
	Replies *expr.Expr // from the reply to the array of the items' replies
}

// ForEach cuts one message into several calls of a step.
type ForEach struct {
	Items    *expr.Expr
	Size     int // items in a chunk
	Parallel int // chunks at once
}

const maxBatchSize = 10_000

func decodeBatch(f field) *Batch {
	if !f.set() {
		return nil
	}
	f.section("size", "wait", "body", "replies")
	return &Batch{
		Size:    int(f.get("size").integer(100, 1, maxBatchSize)),
		Wait:    f.get("wait").duration(10 * time.Millisecond),
		Body:    f.get("body").expression(expr.Bare),
		Replies: f.get("replies").expression(expr.Bare),
	}
}

func decodeForEach(f field) *ForEach {
	if !f.set() {
		return nil
	}
	f.section("items", "size", "parallel")
	return &ForEach{
		Items:    f.get("items").required("say what to cut up, like items: .lines[]").expression(expr.Intake),
		Size:     int(f.get("size").integer(100, 1, 1_000_000)),
		Parallel: int(f.get("parallel").integer(4, 1, domain.MaxChunks)),
	}
}

func (b *Batch) describe() object {
	o := object{"size": b.Size, "wait": formatDuration(b.Wait)}
	o.putExpression("body", b.Body)
	o.putExpression("replies", b.Replies)
	return o
}

func (e *ForEach) describe() object {
	return object{"items": e.Items.String(), "size": e.Size, "parallel": e.Parallel}
}

// checkVolume refuses what batch and for_each cannot keep the hub's promises with.
func (c flowCheck) checkVolume(f field, step *Step) {
	if step.Batch == nil && step.ForEach == nil {
		return
	}
	if !step.Repeatable {
		f.get("repeatable").fail("cannot be false with batch or for_each, whose calls may have to be made again", "remove one of them")
	}
	if step.Batch == nil {
		return
	}
	const inTheItem = "move it into body, which is worked out for each message; fixed headers belong to the backend"
	if step.ForEach != nil {
		f.get("batch").fail("does not go with for_each", "remove one of them")
	}
	for _, key := range []string{"headers", "query"} {
		f.get(key).forbidden("cannot differ by message in a batch, which is one request", inTheItem)
	}
	if step.Path != nil && strings.Contains(step.Path.String(), `\(`) {
		f.get("path").fail("cannot differ by message in a batch, which is one request", inTheItem)
	}
	if c.flow.Deadline > 0 && step.Batch.Wait >= c.flow.Deadline {
		f.get("batch").get("wait").fail("is not shorter than the flow's deadline", "shorten it")
	}
}
