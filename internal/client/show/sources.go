package show

import (
	"io"
	"time"

	"millrace/internal/client"
	"millrace/internal/wire"
)

// Sources is the list of sources.
var Sources = View[wire.Source]{
	Path: client.Path("sources"), Empty: "No sources are configured.",
	Header: []string{"NAME", "KIND", "FLOW", "STATE", "LAST-POLL", "NEXT-TRY", "CAUSE"},
	Row: func(s wire.Source) []string {
		return []string{s.Name, s.Kind, s.Flow, string(s.State), momentIfAny(s.LastPoll), momentIfAny(s.Until), s.Cause}
	},
	Below: func(out io.Writer, sources []wire.Source) {
		notes(out, sources, func(s wire.Source) (string, string) { return "Fix for " + s.Name, s.Fix })
	},
}

func momentIfAny(t *time.Time) string {
	if t == nil {
		return ""
	}
	return moment(*t)
}
