package trial

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"millrace/internal/client/show"
	"millrace/internal/terminal"
)

// Printer shows the first messages of a trial, and as many of those that would fail.
type Printer struct {
	Out, Err io.Writer
	JSON     bool
	Limit    int
}

// Print goes through every message, and fails if any of them would.
func (p Printer) Print(messages iter.Seq2[Message, error]) error {
	count, shown, failed := 0, 0, 0
	for m, err := range messages {
		if err != nil {
			return err
		}
		if count++; m.Failed() {
			failed++
		}
		if count > p.Limit && (!m.Failed() || failed > p.Limit) {
			continue
		}
		if shown++; p.JSON {
			show.Value(p.Out, m)
		} else {
			p.message(count, m)
		}
	}
	if shown < count {
		fmt.Fprintf(p.Err, "Tried %d messages and showed %d: raise --limit to see more.\n", count, shown)
	}
	switch {
	case count == 0:
		return errors.New("the flow's `split` finds no message in it")
	case failed > 0:
		return fmt.Errorf("%d of %s would fail", failed, terminal.Count(count, "message", "messages"))
	default:
		return nil
	}
}

func (p Printer) message(place int, m Message) {
	fmt.Fprintf(p.Out, "Message %d\n", place)
	terminal.Say(p.Out, "  id        %s", cmp.Or(m.ID, "(none: the flow has no `id`)"))
	terminal.Say(p.Out, "  group     %s", cmp.Or(m.Group, "(none: it runs by itself)"))
	if m.Sequence != "" {
		terminal.Say(p.Out, "  sequence  %s", m.Sequence)
	}
	for _, call := range m.Calls {
		fmt.Fprintln(p.Out)
		terminal.Say(p.Out, "  %s", call.title())
		if call.Request != nil {
			show.Bodies{Out: p.Out, Indent: "    ", Full: true}.Request(call.Request)
		}
		switch {
		case call.Skipped != "":
			terminal.Say(p.Out, "    skipped: %s", call.Skipped)
		case call.Needs != "":
			terminal.Say(p.Out, "    needs the reply of step %[1]s: give one with --reply %[1]s=FILE", call.Needs)
		case call.NeedsLookup != "":
			terminal.Say(p.Out, "    needs lookup %[1]s: give its rows with --lookup %[1]s=FILE", call.NeedsLookup)
		case call.Error != "":
			terminal.Say(p.Out, "    FAILS: %s", call.Error)
		}
	}
	fmt.Fprintln(p.Out)
}

func (c Call) title() string {
	title := "Step " + c.Step
	if c.Undo {
		title = "To undo step " + c.Step
	}
	if c.Chunks > 0 {
		title += fmt.Sprintf(", chunk %d of %d", c.Chunk, c.Chunks)
	}
	if c.Backend != "" {
		title += ", at backend " + c.Backend
	}
	if c.Batch > 0 {
		title += fmt.Sprintf(" (a batch of up to %d, shown with this message alone)", c.Batch)
	}
	return title
}
