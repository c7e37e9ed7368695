package domain

import "maps"

func init() {
	register[MessageUnreadable]()
	register[SourceSuspended]()
	register[SourceResumed]()
}

// Origin says where a record came from.
type Origin struct {
	Source string `json:"source,omitempty"`
	Place  string `json:"place,omitempty"` // such as "contacts.csv, line 17"
}

// MessageUnreadable brings in a source's record that could not be made a message of its flow. It
// opens an inbox entry, and its body is the record as it came.
type MessageUnreadable struct {
	Origin
	Cause string `json:"cause"`
	Arrival
}

// Failure describes the record as an inbox entry.
func (u *MessageUnreadable) Failure() Failure {
	return Failure{
		Kind: KindUnreadable, Cause: u.Cause,
		Fix: "Correct the record and retry it, which takes it in as a new message; or correct it at its source, and discard this one.",
	}
}

// SourceSuspended stops a source: until a poll succeeds, or, by hand, until it is resumed.
type SourceSuspended struct {
	Reasoned
	Source string `json:"source"`
	Cause  string `json:"cause"`
	Fix    string `json:"fix,omitempty"`
	Manual bool   `json:"manual,omitempty"`
}

// SourceResumed lets a source go on.
type SourceResumed struct {
	Reasoned
	Source string `json:"source"`
}

func (*MessageUnreadable) Type() EventType { return "message.unreadable" }
func (*SourceSuspended) Type() EventType   { return "source.suspended" }
func (*SourceResumed) Type() EventType     { return "source.resumed" }

// Source is what the log says of a configured source.
type Source struct {
	Suspended bool   `json:"suspended,omitempty"`
	Manual    bool   `json:"manual,omitempty"`
	Since     Time   `json:"since"`
	Cause     string `json:"cause,omitempty"`
	Fix       string `json:"fix,omitempty"`
}

func (c *Control) configureSources(e *Event, names []string) {
	before := maps.Clone(c.Sources)
	c.Sources = nil
	for _, name := range names {
		source, known := before[name]
		if !known {
			source.Since = e.Time
		}
		c.setSource(name, source)
	}
}

func (c *Control) setSource(name string, source Source) {
	if c.Sources == nil {
		c.Sources = map[string]Source{}
	}
	c.Sources[name] = source
}

func (c *Control) suspendSource(e *Event, data *SourceSuspended) {
	source := Source{Suspended: true, Manual: data.Manual, Since: e.Time, Cause: data.Cause, Fix: data.Fix}
	if was := c.Sources[data.Source]; was.Suspended {
		source.Since = was.Since
	}
	c.setSource(data.Source, source)
}

// SuspendSource suspends a source by hand, or with Resume ends any suspension.
type SuspendSource struct {
	Source string
	Resume bool
}

func (a SuspendSource) decide(s *State, by Actor, _ Time) ([]Event, error) {
	switch source, configured := s.Control.Sources[a.Source]; {
	case !configured:
		return nil, refuse("source %s is no longer configured", a.Source)
	case a.Resume && !source.Suspended:
		return nil, refuse("source %s is already active", a.Source)
	case a.Resume:
		return only(&SourceResumed{Reasoned{by.Reason}, a.Source})
	case source.Manual:
		return nil, refuse("source %s is already suspended by hand", a.Source)
	}
	return only(&SourceSuspended{Reasoned: Reasoned{by.Reason}, Source: a.Source, Cause: by.suspension(), Fix: "Resume it.", Manual: true})
}

// SourceReport is what polling showed: that a source is down or, without a Cause, that it is up.
// An outage is two events, however long it lasts.
type SourceReport struct{ Source, Cause, Fix string }

func (a SourceReport) decide(s *State, _ Actor, _ Time) ([]Event, error) {
	switch source, configured := s.Control.Sources[a.Source]; {
	case !configured || source.Manual || source.Suspended == (a.Cause != ""):
		return nil, nil
	case source.Suspended:
		return only(&SourceResumed{Reasoned{"a poll got through"}, a.Source})
	default:
		return only(&SourceSuspended{Source: a.Source, Cause: a.Cause, Fix: a.Fix})
	}
}
