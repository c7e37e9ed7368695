package notices

import (
	"slices"
	"time"

	"millrace/domain"
	"millrace/projections"
)

// What one digest holds, however many entries it counts.
const (
	listedEntries = 100
	listedCauses  = 20
	listedStuck   = 10 // of each flow
)

// notice is what waits to be sent, as it is stored. It holds no document or reply, which an erasure would miss.
type notice struct {
	Time   domain.Time `json:"time"`
	About  subject     `json:"about,omitempty"` // empty on a digest of stuck messages alone
	Change *change     `json:"change,omitempty"`
	Inbox  *tally      `json:"inbox,omitempty"`

	Stuck      []projections.Overdue `json:"stuck,omitempty"`
	StuckAfter time.Duration         `json:"stuck_after_ns,omitempty"`
}

// subject is "backend", "flow" or "source", a space, and its name.
type subject string

func backendNamed(name string) subject { return subject("backend " + name) }
func flowNamed(name string) subject    { return subject("flow " + name) }
func sourceNamed(name string) subject  { return subject("source " + name) }

// change is a suspension, halt or recovery.
type change struct {
	State domain.BackendState `json:"state"`
	Time  domain.Time         `json:"time"`
	Cause string              `json:"cause,omitempty"`
	Fix   string              `json:"fix,omitempty"`
	Actor string              `json:"actor,omitempty"`
	// AwaySince is when the outage that a recovery ends began, if that was seen.
	AwaySince domain.Time `json:"away_since,omitempty"`
	// Untold counts the changes before this one that got no notice of their own.
	Untold int `json:"untold,omitempty"`
}

// tally counts inbox entries, and keeps the first of them and of their causes.
type tally struct {
	Count   int     `json:"count"`
	Causes  []cause `json:"causes"`
	Entries []entry `json:"entries"`
}

type cause struct {
	domain.Failure
	Flow  string `json:"flow"`
	Count int    `json:"count"`
}

type entry struct {
	Opened domain.Position `json:"opened"`
	Time   domain.Time     `json:"time"`
	Number domain.Number   `json:"number,omitempty"` // a gap has none
	Flow   string          `json:"flow"`
	Group  string          `json:"group,omitempty"`
	Kind   domain.Kind     `json:"kind"`
	Step   string          `json:"step,omitempty"`
	Cause  string          `json:"cause"`
}

func (t *tally) add(e *domain.Event, failure domain.Failure) {
	if t.Count++; len(t.Entries) < listedEntries {
		t.Entries = append(t.Entries, entry{
			Opened: e.Position, Time: e.Time, Number: e.Message, Flow: e.Flow, Group: e.Group, Kind: failure.Kind, Step: failure.Step, Cause: failure.Cause,
		})
	}
	if failure.Chunk = 0; failure.Kind == domain.KindGap {
		failure.Cause = "a sequence number has not arrived"
	}
	switch at := slices.IndexFunc(t.Causes, func(c cause) bool { return c.Flow == e.Flow && c.Failure == failure }); {
	case at >= 0:
		t.Causes[at].Count++
	case len(t.Causes) < listedCauses:
		t.Causes = append(t.Causes, cause{Failure: failure, Flow: e.Flow, Count: 1})
	}
}
