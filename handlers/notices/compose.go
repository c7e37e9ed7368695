package notices

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/outbox"
)

// quotedBytes keeps a digest small enough for any mail server, though a reply may have 16 MiB.
const quotedBytes = 16 << 10

var noticeTypes = map[domain.BackendState]wire.NoticeType{
	domain.BackendIsSuspended: wire.NoticeSuspended, domain.BackendIsHalted: wire.NoticeHalted, domain.BackendActive: wire.NoticeRecovered,
}

// compose fills a notice in from the log as that is now, so that content erased meanwhile is not sent.
func compose(ctx context.Context, log *outbox.Log, n *notice) (*wire.Notice, error) {
	whole := &wire.Notice{Type: wire.NoticeDigest, Time: n.Time.UTC(), Text: n.gist()}
	switch kind, name, _ := strings.Cut(string(n.About), " "); kind {
	case "backend":
		whole.Backend = name
	case "flow":
		whole.Flow = name
	case "source":
		whole.Source = name
	}
	if c := n.Change; c != nil {
		whole.Type, whole.Time, whole.Cause, whole.Fix, whole.Actor, whole.Untold = noticeTypes[c.State], c.Time.UTC(), c.Cause, c.Fix, c.Actor, c.Untold
		if c.AwaySince != 0 {
			whole.AwaySince = c.AwaySince.UTC()
		}
	}
	if n.Inbox != nil {
		if err := addInbox(ctx, log, whole, n.Inbox); err != nil {
			return nil, err
		}
	}
	for _, overdue := range n.Stuck {
		stuck := wire.NoticeStuck{Flow: overdue.Flow, Count: overdue.Count}
		for _, number := range overdue.Oldest {
			history, err := log.History(ctx, number)
			if err != nil && !isArchived(err) {
				return nil, err
			}
			m := wire.NoticeMessage{Number: number, Flow: overdue.Flow}
			if len(history) > 0 {
				m.Group, m.ID, m.Since = history[0].Group, history[0].ID, history[0].Time.UTC()
			}
			stuck.Oldest = append(stuck.Oldest, m)
		}
		whole.Stuck = append(whole.Stuck, stuck)
	}
	return whole, nil
}

func addInbox(ctx context.Context, log *outbox.Log, whole *wire.Notice, inbox *tally) error {
	whole.Count = inbox.Count
	for _, c := range inbox.Causes {
		whole.Causes = append(whole.Causes, wire.NoticeCause{
			Kind: c.Kind, Flow: c.Flow, Step: c.Step, Cause: c.Cause, Fix: c.Fix, Runbook: c.Runbook, Count: c.Count,
		})
	}
	for _, e := range inbox.Entries {
		shown := wire.NoticeEntry{Kind: e.Kind, Step: e.Step, Cause: e.Cause}
		shown.NoticeMessage = wire.NoticeMessage{Number: e.Number, Flow: e.Flow, Group: e.Group, Since: e.Time.UTC()}
		if err := lookUp(ctx, log, e, &shown); err != nil && !isArchived(err) {
			return err
		}
		whole.Entries = append(whole.Entries, shown)
	}
	return nil
}

// lookUp adds the id of an entry's message, and the reply or error behind the entry.
func lookUp(ctx context.Context, log *outbox.Log, e entry, shown *wire.NoticeEntry) error {
	if e.Number == 0 {
		return nil
	}
	history, err := log.History(ctx, e.Number)
	if history = slices.DeleteFunc(history, func(later domain.Event) bool { return later.Position > e.Opened }); len(history) == 0 {
		return err
	}
	m, err := domain.Replay(history, nil)
	if err != nil {
		return fmt.Errorf("replay message %d: %w", e.Number, err)
	}
	opened := m.Entry()
	if opened.Kind == domain.KindUnreadable { // its evidence is a whole record, and no document is mailed
		shown.Place = opened.Place
		return nil
	}
	bodies, err := log.Bodies(ctx, []domain.Position{opened.Evidence})
	body := bodies[opened.Evidence]
	if shown.ID, shown.Quote = m.ID, domain.MakeStorable(string(body[:min(len(body), quotedBytes)])); len(body) > quotedBytes {
		shown.Quote += fmt.Sprintf("… (%d more bytes: see millrace explain %d)", len(body)-quotedBytes, e.Number)
	}
	return err
}

func (n *notice) gist() string {
	if n.Change != nil {
		if n.Change.State == domain.BackendActive {
			return fmt.Sprintf("Millrace: %s has recovered", n.About)
		}
		return fmt.Sprintf("Millrace: %s is %s", n.About, n.Change.State)
	}
	var parts []string
	if n.Inbox != nil {
		parts = append(parts, fmt.Sprintf("%s for %s", counted(n.Inbox.Count, "new inbox entry", "new inbox entries"), n.About))
	}
	stuck := 0
	for _, overdue := range n.Stuck {
		stuck += overdue.Count
	}
	if stuck > 0 {
		parts = append(parts, fmt.Sprintf("%s pending for over %s", counted(stuck, "message", "messages"), n.StuckAfter))
	}
	return "Millrace: " + strings.Join(parts, ", and ")
}

func counted(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}
