package notices

import (
	"fmt"
	"strings"
	"time"

	"millrace/internal/wire"
)

// letter is a notice as plain text.
type letter struct{ strings.Builder }

func letterOf(n *wire.Notice) string {
	var l letter
	l.line("%s.", n.Text)
	if n.Type != wire.NoticeDigest {
		l.change(n)
	}
	if n.Count > 0 {
		l.causes(n)
		l.entries(n)
	}
	for _, stuck := range n.Stuck {
		l.line("\nPending too long in flow %s: %d. The oldest:", stuck.Flow, stuck.Count)
		for _, m := range stuck.Oldest {
			l.line("- %s", nameOf(m))
		}
	}
	if n.Type == wire.NoticeDigest {
		l.line("\n`millrace inbox` lists what is still open. `millrace explain NUMBER` gives a message's history, and why it waits.")
	}
	return l.String()
}

func (l *letter) line(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }

// field indents every line, so that nothing quoted can pass for the hub's own words.
func (l *letter) field(name, text string) {
	if text = strings.TrimSpace(text); text != "" {
		l.line("  %s: %s", name, indenter.Replace(text))
	}
}

var indenter = strings.NewReplacer("\r\n", "\n    ", "\n", "\n    ", "\r", "\n    ")

func stamp(t time.Time) string { return t.Format("2006-01-02 15:04:05 UTC") }

func (l *letter) change(n *wire.Notice) {
	l.line("")
	l.field("Time", stamp(n.Time))
	if !n.AwaySince.IsZero() {
		l.field("Away since", stamp(n.AwaySince))
	}
	l.field("By", n.Actor)
	l.field("Cause", n.Cause)
	l.field("Fix", n.Fix)
	if n.Untold > 0 {
		l.line("\nIt keeps coming and going: %s since the last notice got none.", counted(n.Untold, "other change", "other changes"))
	}
}

func (l *letter) causes(n *wire.Notice) {
	l.line("\nBy cause:")
	others := n.Count
	for _, c := range n.Causes {
		l.line("\n- %d %s in flow %s", c.Count, c.Kind, c.Flow)
		l.field("Step", c.Step)
		l.field("Cause", c.Cause)
		l.field("Fix", c.Fix)
		l.field("Runbook", c.Runbook)
		others -= c.Count
	}
	if others > 0 {
		l.line("\n- %d with other causes", others)
	}
}

func (l *letter) entries(n *wire.Notice) {
	if len(n.Entries) < n.Count {
		l.line("\nThe first %d entries:", len(n.Entries))
	} else {
		l.line("\nThe entries:")
	}
	for _, e := range n.Entries {
		l.line("\n- %s", nameOf(e.NoticeMessage))
		l.field(string(e.Kind), e.Cause)
		l.field("Place", e.Place)
		l.field("Quote", e.Quote)
	}
}

func nameOf(m wire.NoticeMessage) string {
	var parts []string
	if m.Number != 0 {
		parts = append(parts, fmt.Sprintf("message %d", m.Number))
	}
	parts = append(parts, "flow "+m.Flow)
	if m.Group != "" {
		parts = append(parts, fmt.Sprintf("group %q", m.Group))
	}
	if m.ID != "" {
		parts = append(parts, fmt.Sprintf("id %q", m.ID))
	}
	if !m.Since.IsZero() {
		parts = append(parts, "since "+stamp(m.Since))
	}
	return strings.Join(parts, ", ")
}
