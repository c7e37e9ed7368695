package notices

import (
	"maps"
	"slices"

	"millrace/domain"
	"millrace/internal/config"
)

const (
	// After so many digests in quick succession, each further one takes stormFactor times as many entries.
	promptDigests = 5
	stormFactor   = 10
	// promptChanges is how many notices a backend or source that comes and goes gets in one period.
	promptChanges = 6
)

// watch decides when there is something to tell. It has no clock or I/O, and is stored as it is.
type watch struct {
	Position domain.Position `json:"position"` // the last event that changed it
	// Messages accepted up to Checked have been reported if they were stuck.
	Checked   domain.Position `json:"checked"`
	CheckedAt domain.Time     `json:"checked_at"`

	Piles map[subject]*pile `json:"piles"`
	Links map[subject]*link `json:"links"`
}

// pile is the inbox entries that wait for a digest.
type pile struct {
	tally
	Since domain.Time `json:"since"`          // its first entry; while it is empty, its last digest
	Full  int         `json:"full,omitempty"` // digests cut by count since it was last calm
}

// link is what is known of a backend or source.
type link struct {
	Last   change      `json:"last"`
	Untold int         `json:"untold,omitempty"` // changes since the last notice, Last included
	Told   int         `json:"told"`             // notices in this period
	Period domain.Time `json:"period"`           // when that began
}

func newWatch(start domain.Position) *watch {
	return &watch{Position: start, Checked: start, Piles: map[subject]*pile{}, Links: map[subject]*link{}}
}

// see takes in the events that it has not had yet, and returns the notices that they make due.
func (w *watch) see(events []domain.Event, rule config.Notify, now domain.Time) (due []notice) {
	for i := range events {
		e := &events[i]
		if e.Position <= w.Position {
			continue
		}
		if failure, opens := domain.EntryOpenedBy(e); opens {
			due = append(due, w.collect(e, failure, rule, now)...)
		} else if about, changed := changeOf(e); about != "" {
			due = append(due, w.track(about, changed, rule, now)...)
		} else if applied, ok := e.Data.(*domain.ConfigApplied); ok {
			w.forgetRemoved(applied)
		} else {
			continue
		}
		w.Position = e.Position
	}
	return due
}

func changeOf(e *domain.Event) (subject, change) {
	changed := change{State: domain.BackendIsSuspended, Time: e.Time, Actor: e.Actor}
	switch data := e.Data.(type) {
	case *domain.BackendSuspended:
		changed.Cause, changed.Fix = data.Cause, data.Fix
		return backendNamed(data.Backend), changed
	case *domain.BackendHalted:
		changed.State, changed.Cause, changed.Fix = domain.BackendIsHalted, data.Cause, data.Fix
		return backendNamed(data.Backend), changed
	case *domain.BackendResumed:
		changed.State, changed.Cause = domain.BackendActive, data.Reason
		return backendNamed(data.Backend), changed
	case *domain.SourceSuspended:
		changed.Cause, changed.Fix = data.Cause, data.Fix
		return sourceNamed(data.Source), changed
	case *domain.SourceResumed:
		changed.State, changed.Cause = domain.BackendActive, data.Reason
		return sourceNamed(data.Source), changed
	default:
		return "", changed
	}
}

// forgetRemoved lets a name that comes back start afresh, as it does in the hub.
func (w *watch) forgetRemoved(applied *domain.ConfigApplied) {
	maps.DeleteFunc(w.Links, func(about subject, _ *link) bool {
		return !slices.ContainsFunc(applied.Backends, func(name string) bool { return backendNamed(name) == about }) &&
			!slices.ContainsFunc(applied.Sources, func(name string) bool { return sourceNamed(name) == about })
	})
}

func subjectOf(e *domain.Event, failure domain.Failure) subject {
	if failure.Backend != "" {
		return backendNamed(failure.Backend)
	}
	if unreadable, ok := e.Data.(*domain.MessageUnreadable); ok && unreadable.Source != "" {
		return sourceNamed(unreadable.Source)
	}
	return flowNamed(e.Flow)
}

func (w *watch) collect(e *domain.Event, failure domain.Failure, rule config.Notify, now domain.Time) []notice {
	about := subjectOf(e, failure)
	p := w.Piles[about]
	if p == nil {
		p = new(pile)
		w.Piles[about] = p
	}
	if p.Count == 0 {
		p.Since = now
	}
	p.add(e, failure)
	limit := rule.MaxErrors
	for range p.Full + 1 - promptDigests {
		limit *= stormFactor
	}
	if p.Count < limit {
		return nil
	}
	p.Full++
	return []notice{p.cut(about, now)}
}

func (p *pile) cut(about subject, now domain.Time) notice {
	digest := notice{Time: now, About: about, Inbox: new(p.tally)}
	p.tally, p.Since = tally{}, now
	return digest
}

func (w *watch) track(about subject, changed change, rule config.Notify, now domain.Time) []notice {
	l := w.Links[about]
	if l == nil {
		l = new(link)
		w.Links[about] = l
	}
	switch was := l.Last; was.State {
	case changed.State:
		return nil
	case domain.BackendIsSuspended, domain.BackendIsHalted:
		changed.AwaySince = domain.Sooner(was.AwaySince, was.Time)
	case domain.BackendActive:
	}
	if l.Untold == 0 && now.Sub(l.Period) >= rule.Every {
		l.Told, l.Period = 0, now
	}
	l.Last = changed
	l.Untold++
	// A halt needs a person, and cannot come again without one.
	if l.Told >= promptChanges && changed.State != domain.BackendIsHalted {
		return nil
	}
	return []notice{l.tell(about, now)}
}

func (l *link) tell(about subject, now domain.Time) notice {
	told := l.Last
	told.Untold = l.Untold - 1
	l.Untold, l.Told = 0, l.Told+1
	return notice{Time: now, About: about, Change: &told}
}

// pass returns the notices whose period has run out.
func (w *watch) pass(rule config.Notify, now domain.Time) (due []notice) {
	for _, about := range slices.Sorted(maps.Keys(w.Links)) {
		if l := w.Links[about]; l.Untold > 0 && now.Sub(l.Period) >= rule.Every {
			due, l.Period = append(due, l.tell(about, now)), now
		}
	}
	for _, about := range slices.Sorted(maps.Keys(w.Piles)) {
		p := w.Piles[about]
		if now.Sub(p.Since) < rule.Every {
			continue
		}
		if p.Count < rule.MaxErrors { // any storm is over
			delete(w.Piles, about)
		}
		if p.Count > 0 {
			due = append(due, p.cut(about, now))
		}
	}
	return due
}
