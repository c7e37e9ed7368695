package simulator

import (
	"fmt"
	"slices"

	"millrace/domain"
)

// witness keeps its own account of every message, from the event feed and the
// backends alone. It never asks the hub's state, which is what is on trial.
type witness struct {
	*world
	setup    *setup // the configuration in force
	plans    map[domain.PlanKey]*domain.Plan
	stories  []*story
	byNumber map[domain.Number]*story
	lines    map[domain.GroupKey][]*story // released, and not yet out of their successors' way
	effects  map[string]*effect           // by the step's key
	bytes    map[string]string            // by any call's key
	served   map[string]domain.Time       // when each backend last dealt with a call
}

// story is what has been seen of one message.
type story struct {
	number   domain.Number
	key      domain.GroupKey
	state    domain.MessageState
	plan     *domain.Plan
	document *document
	erased   bool
	underway bool // it has made a call, and has been pending ever since

	// Its latest inbox entry.
	entry      domain.Position
	kind       domain.Kind
	failedPart part
	inEffect   []string

	effects []*effect
	latest  map[part]*effect
	tries   map[direction]*try
	chunks  map[string]int // by step
}

// effect is one key of a step.
type effect struct {
	key string
	part
	// What the backend knows.
	known, live, void bool
	inTransit         int
	undoTried         bool
	exposed           bool // a call that the backend carries out has gone since a person last asked for one
	// What the log says.
	succeeded, unaccepted, compensated bool
	// waived means that a person, told that it may be in effect, had the step run differently.
	waived bool
}

func newWitness(w *world) *witness {
	return &witness{
		world: w, plans: map[domain.PlanKey]*domain.Plan{}, byNumber: map[domain.Number]*story{}, lines: map[domain.GroupKey][]*story{},
		effects: map[string]*effect{}, bytes: map[string]string{}, served: map[string]domain.Time{},
	}
}

func (w *witness) story(number domain.Number) *story { return w.byNumber[number] }

func (s *story) inTransit() bool {
	return slices.ContainsFunc(s.effects, func(e *effect) bool { return e.inTransit > 0 })
}

func (w *witness) effect(r *request) *effect {
	e := w.effects[r.stepKey]
	if e == nil {
		s := w.story(r.number)
		e = &effect{key: r.stepKey, part: r.part}
		w.effects[r.stepKey], s.effects = e, append(s.effects, e)
	}
	return e
}

func partOf(ref domain.StepRef) part { return part{ref.Step, ref.Chunk} }

func (w *witness) read(e *domain.Event) {
	w.sights[string(e.Data.Type())] = true
	switch data := e.Data.(type) {
	case *domain.ConfigApplied:
		w.setup = w.setups[data.Digest]
		for name, plan := range data.Flows {
			w.plans[domain.PlanKey{Flow: name, Version: e.Position}] = plan
		}
	case *domain.GroupGapOpened:
		w.sights[string(domain.KindGap)] = true
	case *domain.MessageDuplicate:
	case *domain.MessageErased:
		w.story(e.Message).erased = true
	case *domain.MessageAccepted:
		if s := w.begin(e, data.Arrival); data.Sequence == "" {
			w.join(s)
		}
	case *domain.MessageUnreadable:
		w.open(w.begin(e, data.Arrival), e, data.Failure())
	case *domain.MessageConflict:
		w.open(w.begin(e, data.Arrival), e, domain.Failure{Kind: domain.KindConflict})
	default:
		if s := w.story(e.Message); s != nil {
			w.follow(s, e)
			w.audit(s)
		}
	}
}

func (w *witness) begin(e *domain.Event, arrival domain.Arrival) *story {
	s := &story{
		number: e.Message, key: domain.KeyOf(e), state: domain.Pending, plan: w.plans[domain.PlanKey{Flow: e.Flow, Version: arrival.Version}],
		document: w.documentOf(e.Body), latest: map[part]*effect{}, tries: map[direction]*try{}, chunks: map[string]int{},
	}
	w.stories, w.byNumber[s.number] = append(w.stories, s), s
	w.lines[s.key] = slices.Clip(w.lines[s.key]) // so that the group is listed
	return s
}

func (w *witness) follow(s *story, e *domain.Event) {
	if _, cancelling := e.Data.(*domain.MessageCancelling); s.state.Ended() && (!cancelling || s.state != domain.Completed) {
		w.fail("promise 1: message %d was %s, and now has the event %s", s.number, s.state, e.Data.Type())
	}
	switch data := e.Data.(type) {
	case *domain.MessageReleased:
		w.join(s)
	case *domain.MessageLate:
		if data.Deliver {
			w.join(s)
		} else {
			w.open(s, e, domain.Failure{Kind: domain.KindLate})
		}
	case *domain.StepSplit:
		s.chunks[data.Step] = data.Chunks
	case *domain.StepSucceeded:
		s.latest[partOf(data.StepRef)].succeeded = true
	case *domain.StepFailed:
		if data.Unaccepted {
			s.latest[partOf(data.StepRef)].unaccepted = true
		}
		w.checkAttempt(s, &data.Setback, false)
	case *domain.CompensationSucceeded:
		s.latest[partOf(data.StepRef)].compensated = true
	case *domain.CompensationFailed:
		w.checkAttempt(s, &data.Setback, true)
	case *domain.CompensationResolved:
		undone := s.latest[partOf(data.StepRef)]
		undone.live, undone.void, undone.compensated = false, true, true
		s.reopen()
	case *domain.StepResolved:
		if data.Happened {
			s.latest[partOf(data.StepRef)].succeeded = true
		}
		s.reopen()
		s.plan = w.plans[domain.PlanKey{Flow: e.Flow, Version: data.Version}]
	case *domain.MessageRetried:
		w.retried(s, e, data)
	case *domain.MessageFailed:
		s.inEffect = data.InEffect
		w.open(s, e, data.Failure)
	case *domain.MessageCancelling:
		s.state = domain.Pending
	case *domain.MessageCompleted:
		w.end(s, domain.Completed)
	case *domain.MessageCancelled:
		w.end(s, domain.Cancelled)
	case *domain.MessageReturned:
		w.end(s, domain.Returned)
	case *domain.MessageDiscarded:
		w.endOnRecord(s, e, domain.Discarded)
	case *domain.MessageResolved:
		w.endOnRecord(s, e, domain.Resolved)
	}
}

func (w *witness) join(s *story) { w.lines[s.key] = append(w.lines[s.key], s) }

func (w *witness) leave(s *story) {
	w.lines[s.key] = slices.DeleteFunc(w.lines[s.key], func(other *story) bool { return other == s })
}

func (w *witness) open(s *story, e *domain.Event, failure domain.Failure) {
	w.sights[string(failure.Kind)] = true
	s.state, s.underway = domain.Failed, false
	s.entry, s.kind, s.failedPart = e.Position, failure.Kind, partOf(failure.StepRef)
	if s.plan.OnFailure != domain.FailureHold {
		w.leave(s)
	}
}

func (s *story) reopen() {
	s.state = domain.Pending
	clear(s.tries)
	for _, e := range s.effects {
		// A reply that failed ok_if is a refusal, so a new run leaves it behind if it cannot be undone.
		e.exposed, e.waived = false, e.waived || (e.unaccepted && !s.undoable(e.step))
	}
}

func (w *witness) retried(s *story, e *domain.Event, data *domain.MessageRetried) {
	plan := w.plans[domain.PlanKey{Flow: e.Flow, Version: data.Version}]
	for _, effect := range s.effects {
		if !data.Undo && !effect.succeeded && s.kind != domain.KindInDoubt && (data.Edited || plan != s.plan) {
			effect.waived = true
		}
	}
	s.reopen()
	if s.plan = plan; data.Edited {
		s.document = w.documentOf(e.Body)
	}
	if data.Route == domain.RouteQueue {
		w.join(s)
	}
}

func (w *witness) end(s *story, state domain.MessageState) {
	s.state, s.underway = state, false
	w.leave(s)
}

func (w *witness) endOnRecord(s *story, e *domain.Event, state domain.MessageState) {
	if e.Actor == "" || s.state != domain.Failed {
		w.fail("promise 1: message %d is %s, though nobody took it from the inbox", s.number, state)
	}
	w.end(s, state)
}

func (w *witness) unfinished() string {
	for _, s := range w.stories {
		if !s.state.Ended() {
			return fmt.Sprintf("message %d is still %s", s.number, s.state)
		}
	}
	return ""
}
