package simulator

import (
	"bytes"
	"encoding/json"

	"millrace/domain"
)

// snapshot stands in for the projections' tables. Its rows are JSON.
type snapshot struct {
	*world
	position        domain.Position
	control, counts []byte
	plans           map[domain.PlanKey][]byte
	groups          map[domain.GroupKey]groupRow
	messages        map[domain.Number]messageRow
	blocks          map[domain.BlockKey][]domain.Standing
}

type groupRow struct {
	atRest bool
	record []byte
}

type messageRow struct {
	key    domain.GroupKey
	ended  bool
	record []byte
}

func newSnapshot(w *world) *snapshot {
	return &snapshot{
		world: w, plans: map[domain.PlanKey][]byte{}, groups: map[domain.GroupKey]groupRow{},
		messages: map[domain.Number]messageRow{}, blocks: map[domain.BlockKey][]domain.Standing{},
	}
}

func encode[T any](w *world, value T) []byte {
	text, err := json.Marshal(value)
	w.must(err)
	return text
}

// decode gives the zero value for a row that is not there.
func decode[T any](w *world, text []byte) (value T) {
	if text != nil {
		w.must(json.Unmarshal(text, &value))
	}
	return value
}

func (s *snapshot) write(state *domain.State) {
	changes := state.TakeChanges()
	s.position = changes.Position
	for _, number := range changes.Stale {
		delete(s.messages, number)
	}
	for _, m := range changes.Messages {
		s.messages[m.Number] = messageRow{m.Key(), m.State.Ended(), encode(s.world, m)}
	}
	for _, block := range changes.Blocks {
		s.blocks[block.BlockKey] = block.Standings
	}
	for _, g := range changes.Groups {
		s.groups[g.Key] = groupRow{g.AtRest, encode(s.world, g.Record)}
	}
	for key, plan := range changes.Plans {
		s.plans[key] = encode(s.world, plan)
	}
	if changes.Control != nil {
		s.control = encode(s.world, changes.Control)
	}
	if changes.Counts != nil {
		s.counts = encode(s.world, changes.Counts)
	}
}

func (s *snapshot) read() *domain.State {
	plans := map[domain.PlanKey]*domain.Plan{}
	for key, plan := range s.plans {
		plans[key] = decode[*domain.Plan](s.world, plan)
	}
	restorer := domain.Restore(s.position, decode[*domain.Control](s.world, s.control), plans, decode[map[string]domain.Counts](s.world, s.counts))
	for key, row := range s.groups {
		if !row.atRest {
			restorer.Group(key, decode[domain.GroupRecord](s.world, row.record))
		}
	}
	for _, row := range s.messages {
		if !row.ended {
			restorer.Message(row.key.Flow, row.key.Name, decode[*domain.Message](s.world, row.record))
		}
	}
	for _, standings := range s.blocks {
		for _, standing := range standings {
			s.must(restorer.Untouched(&s.log.events[standing.Number-1], standing))
		}
	}
	return restorer.State()
}

// fetch brings a group at rest back into memory.
func (s *snapshot) fetch(state *domain.State, key domain.GroupKey) {
	if key.Name != "" && state.Group(key) == nil {
		state.Adopt(key, decode[domain.GroupRecord](s.world, s.groups[key].record))
	}
}

func (s *snapshot) fold(state *domain.State, e *domain.Event) *domain.Group {
	s.fetch(state, domain.KeyOf(e))
	g, err := state.Apply(e)
	s.must(err)
	return g
}

// checkRecovery compares snapshot plus tail with a state that has been live, and returns the former.
func (w *world) checkRecovery(live *domain.State) *domain.State {
	recovered := w.snapshot.read()
	for i := recovered.Position; i < live.Position; i++ {
		w.snapshot.fold(recovered, &w.log.events[i])
	}
	if want, got := w.portrait(live), w.portrait(recovered); !bytes.Equal(want, got) {
		w.fail("snapshot plus tail differs from the live state:\nlive      %s\nrecovered %s", want, got)
	}
	return recovered
}

// portrait shows all that can be seen of a state, and what the resequencer would do with it.
func (w *world) portrait(state *domain.State) []byte {
	type group struct {
		Record  domain.GroupRecord
		State   domain.GroupState
		Pending int
		AtRest  bool
		Order   []domain.Event
	}
	view := struct {
		Control  domain.Control
		Counts   map[string]domain.Counts
		Messages map[domain.Number]*domain.Message
		Groups   map[string]group
	}{state.Control, map[string]domain.Counts{}, map[domain.Number]*domain.Message{}, map[string]group{}}
	for m := range state.Messages() {
		view.Messages[m.Number] = state.Message(m.Number)
	}
	for key := range w.witness.lines {
		view.Counts[key.Flow] = state.Counts(key.Flow)
		if key.Name == "" {
			continue
		}
		g := state.Group(key)
		if g == nil {
			g = &domain.Group{Key: key, GroupRecord: decode[domain.GroupRecord](w, w.snapshot.groups[key].record)}
		}
		view.Groups[key.Flow+"/"+key.Name] = group{g.GroupRecord, g.State(), g.Pending(), g.AtRest(), state.DecideOrder(g, w.now)}
	}
	return encode(w, view)
}
