package show

import (
	"fmt"
	"io"
	"strings"
	"time"

	"millrace/internal/client"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

// View is how one of the hub's lists is read and shown.
type View[T any] struct {
	Path   string
	Header []string
	Row    func(T) []string
	// Empty is said instead of a table without rows.
	Empty string
	// Below, if set, adds what does not fit the table.
	Below func(io.Writer, []T)
}

// The hub's lists.
var (
	Messages = View[wire.Message]{
		Path: client.Path("messages"), Empty: "No messages match.",
		Header: []string{"NUMBER", "FLOW", "GROUP", "ID", "STATE", "ACCEPTED"},
		Row: func(m wire.Message) []string {
			return []string{fmt.Sprint(m.Number), m.Flow, m.Group, m.ID, string(m.State), moment(m.AcceptedAt)}
		},
	}
	Inbox = View[wire.Entry]{
		Path: client.Path("inbox"), Empty: "Nothing in the inbox matches.",
		Header: []string{"NUMBER", "KIND", "FLOW", "GROUP", "ID", "STEP", "SINCE", "CAUSE"},
		Row: func(e wire.Entry) []string {
			return []string{fmt.Sprint(e.Number), string(e.Kind), e.Flow, e.Group, e.ID, e.Step, moment(e.Since), e.Cause}
		},
	}
	Causes = View[wire.Cause]{
		Path: client.Path("inbox", "causes"), Empty: Inbox.Empty,
		Header: []string{"COUNT", "KIND", "FLOW", "STEP", "FIRST", "CAUSE"},
		Row: func(c wire.Cause) []string {
			return []string{fmt.Sprint(c.Count), string(c.Kind), c.Flow, c.Step, fmt.Sprint(c.First), c.Cause}
		},
		Below: func(out io.Writer, causes []wire.Cause) {
			notes(out, causes, func(c wire.Cause) (string, string) { return fmt.Sprintf("Fix for %d and its like", c.First), c.Fix })
		},
	}
	Groups = View[wire.Group]{
		Path: client.Path("groups"), Empty: "No groups match.",
		Header: []string{"FLOW", "GROUP", "STATE", "PENDING", "NEXT", "BLOCKED-BY", "MISSING"},
		Row: func(g wire.Group) []string {
			var missing []string
			for _, number := range g.Missing {
				missing = append(missing, number.String())
			}
			return []string{g.Flow, g.Group, string(g.State), fmt.Sprint(g.Pending), optional(g.Next), optional(g.BlockedBy), terminal.Abridge(strings.Join(missing, ","), 40)}
		},
	}
	Backends = View[wire.Backend]{
		Path: client.Path("backends"), Empty: "No backends are configured.",
		Header: []string{"NAME", "STATE", "SINCE", "WAITING", "NEXT-PROBE", "CAUSE"},
		Row: func(b wire.Backend) []string {
			probe := ""
			if b.Until != nil {
				probe = moment(*b.Until)
			}
			return []string{b.Name, string(b.State), moment(b.Since), fmt.Sprint(b.Waiting), probe, b.Cause}
		},
		Below: func(out io.Writer, backends []wire.Backend) {
			notes(out, backends, func(b wire.Backend) (string, string) { return "Fix for " + b.Name, b.Fix })
		},
	}
	Pools = View[wire.Pool]{
		Path: client.Path("pools"), Empty: "No pools are configured.",
		Header: []string{"NAME", "WORKERS", "BUSY", "QUEUED"},
		Row: func(p wire.Pool) []string {
			return []string{p.Name, fmt.Sprint(p.Workers), fmt.Sprint(p.Busy), fmt.Sprint(p.Queued)}
		},
		Below: poolSteps,
	}
	Flows = View[wire.Flow]{
		Path: client.Path("flows"), Empty: "No flows are configured.",
		Header: []string{"NAME", "STATE", "ACCEPTED", "PENDING", "COMPLETED", "FAILED", "OTHERWISE-ENDED", "DUPLICATES"},
		Row: func(f wire.Flow) []string {
			row := []string{f.Name, either(f.Paused, "paused", "active")}
			for _, count := range []int64{f.Accepted, f.Pending, f.Completed, f.Failed, f.Discarded + f.Resolved + f.Cancelled + f.Returned, f.Duplicates} {
				row = append(row, fmt.Sprint(count))
			}
			return row
		},
	}
	Events = View[wire.Event]{
		Path: client.Path("events"), Empty: "No events match.",
		Header: []string{"POSITION", "TIME", "TYPE", "MESSAGE", "FLOW", "GROUP", "WHAT"},
		Row: func(e wire.Event) []string {
			return []string{fmt.Sprint(e.Position), moment(e.Time), string(e.Type), optional(e.Message), e.Flow, e.Group, Event(e)}
		},
	}
)

func optional[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

func notes[T any](out io.Writer, items []T, note func(T) (subject, text string)) {
	gap := "\n"
	for _, item := range items {
		if subject, text := note(item); text != "" {
			fmt.Fprint(out, gap)
			terminal.Say(out, "%s: %s", subject, text)
			gap = ""
		}
	}
}

func poolSteps(out io.Writer, pools []wire.Pool) {
	table := terminal.NewTable(out, "POOL", "FLOW", "STEP", "BUSY", "QUEUED", "RECENT-CALLS", "WAIT-P50/P99", "WORK-P50/P99")
	times := func(t wire.Times) string {
		const millisecond = float64(time.Millisecond)
		return either(t.Count == 0, "", span(time.Duration(t.P50*millisecond))+"/"+span(time.Duration(t.P99*millisecond)))
	}
	rows := 0
	for _, p := range pools {
		for _, s := range p.Steps {
			table.Add(p.Name, s.Flow, s.Step, fmt.Sprint(s.Busy), fmt.Sprint(s.Queued), fmt.Sprint(s.Work.Count), times(s.Wait), times(s.Work))
			rows++
		}
	}
	if rows > 0 {
		fmt.Fprintln(out)
		_ = table.Flush() // the table above has met any fault of out
	}
	notes(out, pools, func(p wire.Pool) (string, string) { return "Pool " + p.Name, p.Diagnosis })
}
