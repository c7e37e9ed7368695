package simulator

import (
	"net/http"
	"slices"

	"millrace/domain"
)

// called checks a request as it leaves the hub, and returns the effect that it makes or undoes.
func (w *witness) called(r *request, lands bool) *effect {
	s, e := w.story(r.number), w.effect(r)
	w.checkTurn(s)
	if sent, repeated := w.bytes[r.key]; repeated && sent != r.bytes {
		w.fail("promise 3: message %d repeats a key of %v with other bytes: %q, then %q", s.number, r.part, sent, r.bytes)
	}
	w.bytes[r.key] = r.bytes
	if r.undo {
		w.checkUndo(s, e)
	} else {
		w.checkRepeat(s, e, r)
		e.exposed, e.waived = e.exposed || lands, false
	}
	s.latest[r.part] = e
	return e
}

func (w *witness) checkTurn(s *story) {
	if s.state != domain.Pending {
		w.fail("promise 1: message %d makes a call while it is %s", s.number, s.state)
	}
	if s.erased {
		w.fail("message %d makes a call, though its content is erased", s.number)
	}
	if line := w.lines[s.key]; slices.Index(line, s) > 0 {
		w.fail("promise 2: message %d makes a call before message %d has ended", s.number, line[0].number)
	}
	for _, other := range w.stories {
		if other != s && other.key == s.key && other.underway {
			w.fail("promise 2: message %d makes a call while message %d of its group is under way", s.number, other.number)
		}
	}
	s.underway = true
}

func (w *witness) checkRepeat(s *story, e *effect, r *request) {
	switch previous := s.latest[r.part]; {
	case previous == nil:
	case previous.succeeded && !previous.compensated:
		w.fail("promise 3: message %d runs %v again, though its success is on record and it was not compensated", s.number, r.part)
	case previous != e && (previous.live || (previous.inTransit > 0 && !previous.void)) && !previous.waived:
		w.fail("promise 3: message %d changes the key of %v, while the old one is or will be in effect", s.number, r.part)
	case e.void:
		w.fail("promise 3: message %d runs %v under a key that has been undone", s.number, r.part)
	case r.once && e.exposed:
		w.fail("message %d repeats %v, which is not repeatable", s.number, r.part)
	}
}

// checkUndo demands that compensations go in reverse order. A later step whose own has been tried may be stuck.
func (w *witness) checkUndo(s *story, e *effect) {
	for _, other := range s.effects {
		later := s.indexOf(other.step) > s.indexOf(e.step)
		if later && other.live && other.succeeded && s.undoable(other.step) && !other.undoTried {
			w.fail("message %d undoes %v before %v", s.number, e.part, other.part)
		}
	}
	e.undoTried = true
}

func (s *story) indexOf(step string) int {
	return slices.IndexFunc(s.plan.Steps, func(candidate domain.PlanStep) bool { return candidate.Name == step })
}

func (s *story) undoable(step string) bool {
	index := s.indexOf(step)
	return index >= 0 && s.plan.Steps[index].Undoable()
}

// audit compares what the backends hold with what the hub says of a message.
func (w *witness) audit(s *story) {
	for _, e := range s.effects {
		if !e.live || e.waived {
			continue
		}
		switch needsPerson := s.kind == domain.KindCleanup || s.kind == domain.KindInDoubt; {
		case s.state == domain.Failed && !slices.Contains(s.inEffect, e.step):
			w.fail("message %d is in the inbox, whose entry does not say that %v is in effect", s.number, e.part)
		case s.undoable(e.step) && (s.state == domain.Cancelled || s.state == domain.Returned || (s.state == domain.Failed && !needsPerson)):
			w.fail("message %d is %s, but %v is still in effect", s.number, s.state, e.part)
		case s.state == domain.Completed && !e.succeeded:
			w.fail("message %d is completed, with a stray effect of %v", s.number, e.part)
		}
	}
	if s.state == domain.Completed {
		w.checkComplete(s)
	}
}

// checkComplete demands one effect of every step that the message needed.
func (w *witness) checkComplete(s *story) {
	for _, step := range s.plan.Steps {
		first, last := 0, 0
		if step.Parallel > 0 {
			first, last = 1, s.chunks[step.Name]
		}
		if step.Conditional && s.document.unwanted == step.Name {
			continue
		}
		for chunk := first; chunk <= last; chunk++ {
			if e := s.latest[part{step.Name, chunk}]; e == nil || !e.live {
				w.fail("promise 1: message %d is completed, but %v is not in effect", s.number, part{step.Name, chunk})
			}
		}
	}
}

// direction is a part, forwards or backwards.
type direction struct {
	part
	undo bool
}

// try is how the calls of one direction have fared.
type try struct {
	attempts    int
	firstFailed domain.Time
	outage      bool // the last call failed in a way that is never the message's fault
}

// heard notes how a call ended for its worker. A nil failure is a reply with status 2xx.
func (w *witness) heard(r *request, failure *domain.Result) {
	s := w.story(r.number)
	if failure == nil || failure.Class == domain.ClassFail {
		w.served[r.backend] = w.now
	}
	key := direction{r.part, r.undo}
	if s.tries[key] == nil {
		s.tries[key] = &try{firstFailed: w.now}
	}
	s.tries[key].outage = failure != nil && (!failure.Sent || failure.Interrupted || failure.Status == http.StatusTooManyRequests ||
		(r.probe && failure.Class != domain.ClassFail))
}

// checkAttempt demands that waiting out an outage is free.
func (w *witness) checkAttempt(s *story, setback *domain.Setback, undo bool) {
	t := s.tries[direction{partOf(setback.StepRef), undo}]
	if t == nil || setback.Class == domain.ClassFail {
		return
	}
	backendsFault := setback.Class != domain.ClassRetry && w.served[setback.Backend] < t.firstFailed
	if setback.Attempt > t.attempts && (t.outage || backendsFault) {
		w.fail("promise 4: message %d spends an attempt on an outage of backend %s (%s)", s.number, setback.Backend, setback.Cause)
	}
	t.attempts = setback.Attempt
}

func (w *witness) checkCounts(state *domain.State) {
	want := map[string]map[domain.MessageState]int64{}
	for _, s := range w.stories {
		if want[s.key.Flow] == nil {
			want[s.key.Flow] = map[domain.MessageState]int64{}
		}
		want[s.key.Flow][s.state]++
	}
	for flow, ended := range want {
		got := state.Counts(flow)
		expected := domain.Counts{
			Accepted: got.Accepted, Duplicates: got.Duplicates, Conflicts: got.Conflicts, Unreadable: got.Unreadable, Completed: ended[domain.Completed],
			Discarded: ended[domain.Discarded], Resolved: ended[domain.Resolved], Cancelled: ended[domain.Cancelled], Returned: ended[domain.Returned],
		}
		if total := got.Completed + got.Discarded + got.Resolved + got.Cancelled + got.Returned; got != expected || got.Accepted+got.Conflicts+got.Unreadable != total {
			w.fail("flow %s counts %+v, but its messages ended as %v", flow, got, ended)
		}
	}
}
