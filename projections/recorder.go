package projections

import (
	"maps"
	"slices"

	"millrace/domain"
)

// recorder notes how each event changes the lists, so that they can be shown as
// of any position. Replaying from a copy of the state would instead mean loading
// the whole backlog of that moment.
type recorder struct {
	state   *domain.State
	waiting map[string]int // pending messages, by the backend that their group calls next
	past    past
	line    []byte
}

// past is what has been noted since the last write.
type past struct {
	pages    []journalPage
	entries  []pastEntry
	backends []pastBackends
	spent    []spentValue
}

type pastEntry struct {
	key    domain.GroupKey
	number domain.Number
	id     string
	entry  domain.Entry
	until  domain.Position
	closed bool
}

type pastBackends struct {
	position domain.Position
	backends map[string]domain.Backend
}

// spentValue is a sequence value that nobody waits for any more. An empty one stands for a reset.
type spentValue struct {
	key      domain.GroupKey
	position domain.Position
	value    domain.Sequence
}

// sight is what the lists show of a group.
type sight struct {
	groupLine
	backend string // that its next call is for
	gap     *domain.Entry
	lowest  domain.Number
}

func newRecorder(state *domain.State) *recorder {
	r := &recorder{state: state, waiting: map[string]int{}}
	for g := range state.Groups() {
		if s := r.look(g); s.backend != "" {
			r.waiting[s.backend] += s.pending
		}
	}
	for m := range state.Messages() {
		if !m.Dormant() {
			continue
		}
		if first := &state.PlanOf(m).Steps[0]; first.Among == nil {
			r.waiting[first.Backend]++
		}
	}
	return r
}

func (r *recorder) take() (taken past) {
	taken, r.past = r.past, past{}
	return taken
}

func (r *recorder) look(g *domain.Group) sight {
	if g == nil {
		return sight{groupLine: groupLine{state: domain.StateIdle}}
	}
	s := sight{groupLine: groupLine{state: g.State(), pending: g.Pending(), next: g.Next, spent: len(g.Spent)}, gap: g.Gap}
	if holder := g.BlockedBy(); holder != nil {
		s.blockedBy = holder.Number
	}
	if lowest := g.LowestParked(); lowest != nil {
		s.lowest, s.before = lowest.Number, lowest.Sequence
	}
	if need, needsCall := r.state.NextCall(g, nil); needsCall {
		s.backend = g.Active().BackendOf(r.state.PlanOf(g.Active()), need.Target)
	}
	return s
}

// apply is [domain.State.Apply], observed.
func (r *recorder) apply(e *domain.Event) (*domain.Group, error) {
	if e.Position%journalPositions == 0 { // so that one page tells how many wait for every backend
		for _, backend := range slices.Sorted(maps.Keys(r.waiting)) {
			r.page(e.Position).addWaiting(e.Position, backend, r.waiting[backend])
		}
	}
	if _, duplicate := e.Data.(*domain.MessageDuplicate); duplicate { // it changes no list, and must wake no message
		return r.state.Apply(e)
	}
	key, m := domain.KeyOf(e), r.state.Message(e.Message)
	var (
		was   sight
		entry *domain.Entry
	)
	if m == nil {
		was = r.look(r.state.Group(key))
	} else {
		was, entry = r.look(r.state.GroupOf(m)), m.Entry()
	}
	g, err := r.state.Apply(e)
	if err != nil {
		return nil, err
	}
	r.noteControl(e)
	if g == nil {
		return nil, nil
	}
	if entry != nil && m.Entry() != entry {
		r.past.entries = append(r.past.entries, pastEntry{key, m.Number, m.ID, *entry, e.Position, true})
	}
	is := r.look(g)
	if was.gap != nil && (is.gap != was.gap || is.lowest != was.lowest) {
		r.past.entries = append(r.past.entries, pastEntry{key, was.lowest, "", *was.gap, e.Position, is.gap != was.gap})
	}
	if is.spent > was.spent {
		r.past.spent = append(r.past.spent, spentValue{key, e.Position, m.Sequence})
	}
	// An idle group may be a new one, which enters the list even if nothing else changes.
	if key.Solo == 0 && (is.groupLine != was.groupLine || was.state == domain.StateIdle) {
		r.line = is.pack(r.line[:0])
		r.page(e.Position).addGroup(e.Position, key, r.line)
	}
	if is.backend == was.backend {
		r.charge(e.Position, is.backend, is.pending-was.pending)
	} else {
		r.charge(e.Position, was.backend, -was.pending)
		r.charge(e.Position, is.backend, is.pending)
	}
	return g, nil
}

func (r *recorder) noteControl(e *domain.Event) {
	switch e.Data.(type) {
	case *domain.ConfigApplied, *domain.BackendSuspended, *domain.BackendProbeFailed, *domain.BackendHalted, *domain.BackendResumed:
		r.past.backends = append(r.past.backends, pastBackends{e.Position, maps.Clone(r.state.Control.Backends)})
	case *domain.GroupReset:
		r.past.spent = append(r.past.spent, spentValue{domain.KeyOf(e), e.Position, ""})
	}
}

func (r *recorder) charge(position domain.Position, backend string, by int) {
	if backend == "" || by == 0 {
		return
	}
	waiting := r.waiting[backend] + by
	if waiting == 0 {
		delete(r.waiting, backend)
	} else {
		r.waiting[backend] = waiting
	}
	r.page(position).addWaiting(position, backend, waiting)
}

func (r *recorder) page(position domain.Position) *journalPage {
	index := int64(position / journalPositions)
	if len(r.past.pages) == 0 || r.past.pages[len(r.past.pages)-1].index != index {
		r.past.pages = append(r.past.pages, journalPage{index: index, groups: []byte{}, backends: []byte{}})
	}
	return &r.past.pages[len(r.past.pages)-1]
}
