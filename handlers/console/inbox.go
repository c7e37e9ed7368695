package console

import (
	"fmt"
	"strings"

	"millrace/domain"
	"millrace/internal/wire"
)

const causesListed = 100

// causeRow is the entries that have one cause.
type causeRow struct{ wire.Cause }

func (c causeRow) Headline() string {
	messages, at := counted(c.Count, "message", "messages"), ""
	if c.Step != "" {
		at = " at step " + c.Step
	}
	what := map[domain.Kind]string{
		domain.KindRejected: "rejected", domain.KindExhausted: "out of attempts", domain.KindExpired: "past the deadline",
		domain.KindExpression: "stopped by an expression", domain.KindLate: "late", domain.KindConflict: "in conflict",
		domain.KindCleanup: "not fully undone", domain.KindInDoubt: "in doubt",
	}[c.Kind]
	switch {
	case c.Kind == domain.KindGap:
		return fmt.Sprintf("%s of %s stopped at a gap", counted(c.Count, "group", "groups"), c.Flow)
	case c.Kind == domain.KindUnreadable:
		return fmt.Sprintf("%s for %s cannot be read", counted(c.Count, "record", "records"), c.Flow)
	case what == "":
		what = string(c.Kind)
	}
	return fmt.Sprintf("%s of %s %s%s", messages, c.Flow, what, at)
}

// At is the address of a page or an action, narrowed to this cause.
func (c causeRow) At(path string) string {
	return address(path, "flow", c.Flow, "kind", string(c.Kind), "step", c.Step, "backend", c.Backend, "cause", c.Cause.Cause)
}

func (c causeRow) filter() wire.InboxFilter {
	return wire.InboxFilter{Flow: c.Flow, Kind: c.Kind, Step: c.Step, Backend: c.Backend, Cause: c.Cause.Cause}
}

// Look leads to the entries, or straight to the only one.
func (c causeRow) Look() string {
	if c.Count == 1 && c.Kind != domain.KindGap {
		return messageAddress(c.First)
	}
	return c.At("/inbox/entries")
}

// InBulk reports whether the entries are messages, which can be retried or discarded together.
func (c causeRow) InBulk() bool { return c.Kind != domain.KindGap }

func (v *visit) inboxFilter() wire.InboxFilter {
	return wire.InboxFilter{Flow: v.value("flow"), Kind: domain.Kind(v.value("kind")), Step: v.value("step"), Backend: v.value("backend"), Cause: v.value("cause")}
}

func (c *Console) causes(v *visit) ([]causeRow, error) {
	list, err := c.service.Causes(v.ctx(), v.inboxFilter(), causesListed)
	rows := make([]causeRow, len(list.Items))
	for i, cause := range list.Items {
		rows[i] = causeRow{cause}
	}
	return rows, err
}

type inboxPage struct {
	Filter wire.InboxFilter
	Causes []causeRow
	Cut    bool // there may be rarer causes
	Bulks  []bulk
}

func (c *Console) inbox(v *visit) error {
	causes, err := c.causes(v)
	if err != nil {
		return err
	}
	page := inboxPage{Filter: v.inboxFilter(), Causes: causes, Cut: len(causes) == causesListed, Bulks: c.bulks.recent()}
	return show(v, live("inbox", "Inbox", "Inbox"), page)
}

type entriesPage struct {
	Causes  []causeRow
	Entries []wire.Entry
	Pager   pager
}

func (c *Console) entries(v *visit) error {
	causes, err := c.causes(v)
	page := entriesPage{Causes: causes}
	if err == nil && len(causes) > 0 { // the counts say at once what a search would take long not to find
		var list wire.List[wire.Entry]
		filter := v.inboxFilter()
		if len(causes) == 1 {
			filter = causes[0].filter() // which an index serves, however rare the cause
		}
		list, err = c.service.Inbox(v.ctx(), filter, v.paging())
		page.Entries, page.Pager = list.Items, v.pager(list.Next)
		for i, entry := range page.Entries { // the cause stands above the table, so a row needs only what is its own
			page.Entries[i].Cause = strings.TrimPrefix(entry.Cause, filter.Cause+": ")
		}
	}
	if err != nil {
		return err
	}
	return show(v, live("entries", "Inbox", "Inbox entries"), page)
}
