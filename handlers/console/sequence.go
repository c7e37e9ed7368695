package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"millrace/domain"
	"millrace/internal/wire"
)

const (
	messagesDrawn = 500
	cellsBefore   = 8 // ended messages ahead of the first place that matters
	cellsShown    = 48
)

// cell is a message, a hole, or a stretch that is not drawn.
type cell struct {
	Label, State string
	Number       domain.Number // zero unless it is a message
}

const (
	missing = "missing"
	passed  = "skipped"
	elided  = "elided"
)

// cellsOf draws a group from its latest messages. Unless those are all that it has,
// only the holes that the group itself names are known to be holes.
func cellsOf(group wire.Group, messages []wire.Message, increment int64, complete bool) []cell {
	messages = slices.SortedFunc(slices.Values(messages), func(a, b wire.Message) int {
		if a.Sequence == "" || b.Sequence == "" {
			return cmp.Compare(a.Number, b.Number)
		}
		return cmp.Or(a.Sequence.Compare(b.Sequence), cmp.Compare(a.Number, b.Number))
	})
	var (
		cells    []cell
		expected domain.Sequence
	)
	for _, m := range messages {
		if group.Next != nil && m.Sequence.IsInteger() {
			cells = append(cells, between(group, expected, m.Sequence, increment, complete)...)
			expected = m.Sequence.Plus(increment)
		}
		cells = append(cells, cell{Label: cmp.Or(string(m.Sequence), fmt.Sprint("#", m.Number)), State: string(m.State), Number: m.Number})
	}
	first := slices.IndexFunc(cells, func(c cell) bool {
		return c.State == missing || c.State == string(domain.Pending) || c.State == string(domain.Failed)
	})
	if first < 0 {
		first = len(cells)
	}
	if from := min(first-cellsBefore, len(cells)-cellsShown); from > 0 {
		cells = append([]cell{{Label: "…", State: elided}}, cells[from:]...)
	}
	if len(cells) > cellsShown+1 {
		cells = append(cells[:cellsShown], cell{Label: "…", State: elided})
	}
	return cells
}

// between draws the numbers from one up to, but not including, another. An empty from is the start of the drawing.
func between(group wire.Group, from, before domain.Sequence, increment int64, complete bool) (cells []cell) {
	next := domain.Sequence(*group.Next)
	stretch := func(from, before domain.Sequence, state string) {
		switch last := before.Plus(-increment); {
		case from.Compare(before) >= 0:
		case state != missing && !complete:
			cells = append(cells, cell{Label: "…", State: elided})
		case from.Compare(last) >= 0:
			cells = append(cells, cell{Label: string(from), State: state})
		default:
			cells = append(cells, cell{Label: fmt.Sprintf("%s–%s", from, last), State: state})
		}
	}
	if from = cmp.Or(from, next); from.Compare(next) < 0 {
		stretch(from, slices.MinFunc([]domain.Sequence{before, next}, domain.Sequence.Compare), passed)
		from = next
	}
	if !complete && from.Compare(before) < 0 {
		known := from
		for slices.Contains(group.Missing, json.Number(known)) {
			known = known.Plus(increment)
		}
		stretch(from, known, missing)
		stretch(known, before, elided)
		return cells
	}
	stretch(from, before, missing)
	return cells
}
