package traces

import (
	"cmp"

	"millrace/domain"
)

// story is one message as far as its spans need it. Each time is when a span that is still open began, or zero.
type story struct {
	message *domain.Message
	trace   [16]byte
	root    [8]byte
	sampled bool
	events  int // told so far; with the seed, that names a span

	running, parked, undoing, inInbox domain.Time
	idle                              domain.Time // since when it has done nothing, if it is pending and not parked
}

func newStory(arrival *domain.Event, sampler domain.Sampler) (*story, error) {
	m, err := domain.NewMessage(arrival)
	if err != nil {
		return nil, err
	}
	if m.Envelope != nil { // kept headers can be large
		m.Envelope = &domain.Envelope{Traceparent: m.Traceparent, Tracestate: m.Tracestate}
	}
	m.ID = ""
	s := &story{message: m, sampled: sampler.Keeps(&m.Arrival)}
	if s.sampled {
		s.trace, s.root = m.Trace(), m.Seed.SpanID("receive")
	}
	return s, nil
}

// tell applies an event and, if they are wanted, writes the spans that end with it.
func (s *story) tell(e *domain.Event, out *writer, wanted bool) error {
	m, c := s.message, chapter{story: s, event: e, out: out}
	s.events++
	if s.events > 1 && m.Progress == nil {
		m.Progress = new(domain.Progress)
	}
	entry := m.Entry()
	if wanted {
		var err error
		if c.flow, err = out.labels.of(domain.PlanKey{Flow: e.Flow, Version: m.Version}); err != nil {
			return err
		}
		c.happened()
	}
	m.Apply(e)
	if wanted {
		c.ended(entry)
	}
	s.note(e)
	return nil
}

// note opens and closes the spans that last from one event to another.
func (s *story) note(e *domain.Event) {
	switch e.Data.(type) {
	case *domain.MessageParked:
		s.parked = cmp.Or(s.parked, s.idle)
	case *domain.MessageReleased, *domain.MessageLate:
		s.parked, s.idle = 0, e.Time
	case *domain.CompensationStarted:
		s.undoing, s.idle = e.Time, e.Time
	case *domain.StepStarted, *domain.MessageCancelling: // the wait goes on
	default:
		s.idle = e.Time
	}
	m := s.message
	switch {
	case m.State != domain.Pending:
		s.running, s.parked, s.undoing, s.inInbox = 0, 0, 0, 0
		if m.State == domain.Failed {
			s.inInbox = m.Entry().OpenedAt
		}
	case s.running == 0:
		s.running, s.idle, s.inInbox = e.Time, e.Time, 0
		if m.Progress != nil && m.Progress.Undoing {
			s.undoing = e.Time
		}
	}
}
