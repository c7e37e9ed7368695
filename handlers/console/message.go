package console

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
)

// A page shows so much of one text, of all its texts together, and of a history, unless it is asked for the whole.
const (
	textBytes   = 16 << 10
	pageBytes   = 256 << 10
	eventsShown = 200
)

// TraceURL is the address of a trace, with {trace_id} in place of its id.
type TraceURL string

const traceMark = "{trace_id}"

// Check refuses an address that could not lead to a trace.
func (t TraceURL) Check() error {
	parsed, err := url.Parse(t.of("0"))
	if t != "" && (err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || !strings.Contains(string(t), traceMark)) {
		return fmt.Errorf("%q is not the address of a trace: give one with %s in it, such as http://localhost:16686/trace/%[2]s", t, traceMark)
	}
	return nil
}

func (t TraceURL) of(id string) string { return strings.ReplaceAll(string(t), traceMark, id) }

type messagePage struct {
	*wire.MessageDetail
	Seen, Trace        string
	Editable, Routine  bool
	Cancellable, Whole bool
	Steps              []operations.StepStanding
	Document           text
	Waterfall          waterfall
	History            []eventRow
	Omitted            int // of the earliest events
}

type eventRow struct {
	wire.Event
	DocumentText, RequestText, ReplyText text
}

func (c *Console) message(v *visit) error {
	m, err := c.messageOf(v)
	if err != nil {
		return err
	}
	steps, err := c.service.Steps(v.ctx(), m.Number)
	if err != nil {
		return err
	}
	page := messagePage{
		MessageDetail: m, Seen: seenOf(m), Trace: c.options.TraceURL.of(m.TraceID), Steps: steps, Whole: v.value("whole") != "",
		Editable: editable(m), Routine: slices.Contains(domain.RoutineKinds(), kindOf(m)), Cancellable: m.State == domain.Pending || m.State == domain.Completed,
		Waterfall: waterfallOf(m, time.Now()),
	}
	page.addTexts()
	f := live("message", "Messages", fmt.Sprint("Message ", m.Number))
	f.Live = !page.Whole
	return show(v, f, page)
}

// addTexts spends the page's room on the latest events first.
func (p *messagePage) addTexts() {
	room := pageBytes
	fit := func(content wire.Content) text {
		shown := textOf(content)
		if !p.Whole {
			shown = shown.within(min(textBytes, room))
			room -= len(shown.Text)
		}
		return shown
	}
	p.Document = fit(documentOf(p.MessageDetail))
	if !p.Whole {
		p.Omitted = max(0, len(p.Events)-eventsShown)
	}
	p.History = make([]eventRow, len(p.Events)-p.Omitted)
	for i, e := range slices.Backward(p.Events[p.Omitted:]) {
		row := eventRow{Event: e}
		if e.Reply != nil {
			row.ReplyText = fit(*e.Reply)
		}
		if e.Request != nil {
			row.RequestText = fit(e.Request.Content)
		}
		if e.Document != nil {
			row.DocumentText = fit(*e.Document)
		}
		p.History[i] = row
	}
}
