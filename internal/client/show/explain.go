package show

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"millrace/domain"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

// Standing is a message's state, with the reason for it.
func Standing(m wire.MessageDetail) string {
	switch {
	case m.WaitingFor != nil:
		return fmt.Sprintf("%s: %s", m.State, m.WaitingFor.Detail)
	case m.Entry != nil:
		return fmt.Sprintf("in the inbox as %s: %s", m.Entry.Kind, m.Entry.Cause)
	case m.Erased:
		return fmt.Sprintf("%s, and erased", m.State)
	default:
		return string(m.State)
	}
}

// Explain tells where a message stands, what to do about it, and how it got there.
func Explain(out io.Writer, m wire.MessageDetail, full bool) {
	terminal.Say(out, "Message %d is %s", m.Number, Standing(m))
	fmt.Fprintln(out)
	fact := func(name, value string) {
		if value != "" {
			terminal.Say(out, "  %-10s %s", name, value)
		}
	}
	fact("flow", m.Flow)
	fact("group", m.Group)
	fact("id", m.ID)
	fact("accepted", moment(m.AcceptedAt))
	fact("trace", m.TraceID)
	if w := m.WaitingFor; w != nil {
		fact("waits for", fmt.Sprintf("%s, since %s (%s)", w.Reason, moment(w.Since.UTC()), span(max(time.Since(w.Since.UTC()), 0))))
	}
	if entry := m.Entry; entry != nil {
		fact("in effect", strings.Join(entry.InEffect, ", "))
		fact("fix", entry.Fix)
		fact("runbook", strings.TrimSpace(entry.Runbook))
	}
	fmt.Fprintln(out, "\nHistory (UTC)")
	History(out, m.Events, full)
	if commands := remedies(m); len(commands) > 0 {
		fmt.Fprintln(out, "\nWhat you can do")
		for _, command := range commands {
			terminal.Say(out, "  millrace %s", command)
		}
	}
}

// History prints a message's events, with their documents, requests and replies.
func History(out io.Writer, events []wire.Event, full bool) {
	const layout = "Jan _2 15:04:05.000"
	bodies := Bodies{Out: out, Indent: strings.Repeat(" ", len(layout)+6), Full: full}
	for _, e := range events {
		terminal.Say(out, "  %s  %s", e.Time.UTC().Format(layout), Event(e))
		if e.Document != nil {
			bodies.Content("document", e.Document)
		}
		if e.Request != nil && (full || !e.Request.Repeat) {
			bodies.Request(e.Request)
		}
		if e.Reply != nil {
			bodies.Content(either(e.Reply.Status == 0 && e.Type != "step.resolved", "error", "reply"), e.Reply)
		}
	}
}

func remedies(m wire.MessageDetail) []string {
	on := func(verb, rest string) string { return fmt.Sprintf("messages %s %d%s", verb, m.Number, rest) }
	group := Quote(m.Flow) + " " + Quote(m.Group)
	if strings.HasPrefix(m.Group, "-") {
		group = "-- " + group
	}
	if w := m.WaitingFor; w != nil {
		return map[domain.WaitReason][]string{
			domain.WaitGap:         {"groups skip " + group + "   # if the missing number will never come"},
			domain.WaitPredecessor: {"groups --flow " + Quote(m.Flow) + " --group " + Quote(m.Group)},
			domain.WaitPaused:      {either(strings.HasPrefix(w.Detail, "group"), "groups resume "+group, "flows resume "+Quote(m.Flow))},
			domain.WaitBackend:     {"backends   # its cause, its fix and the next probe"},
			domain.WaitPool:        {"pools   # what keeps the workers busy"},
		}[w.Reason]
	}
	if m.Entry == nil {
		return nil
	}
	switch m.Entry.Kind {
	case domain.KindInDoubt:
		return []string{on("resolve", " --happened yes --reply FILE"), on("resolve", " --happened no")}
	case domain.KindCleanup:
		return []string{on("retry", "   # undo it again"), on("resolve", "   # once you have undone it by hand")}
	case domain.KindConflict:
		return []string{fmt.Sprintf("explain %d --full   # the earlier one", m.Entry.ConflictsWith), on("discard", ""), on("retry", "   # deliver it as well")}
	case domain.KindLate:
		return []string{on("retry", "   # deliver it out of order"), on("discard", "")}
	default:
		return []string{on("retry", ""), on("document", " > FILE   # edit it, then:"), on("retry", " --body FILE"), on("discard", "")}
	}
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:@-]+$`)

// Quote makes text one word of a shell command.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
