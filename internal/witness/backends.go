package witness

import (
	"hash/maphash"
	"slices"
)

// Effect is what a backend makes of a call, whether or not its reply arrives.
type Effect uint8

// The effects of a call.
const (
	// Declined did nothing, and said so.
	Declined Effect = iota
	// Dropped did nothing, and left the hub in doubt.
	Dropped
	Applied
	Refused
	// undone is the state of a key after its compensation.
	undone
)

// Call is a request as a backend received it.
type Call struct {
	Message ID
	Step    int
	Key     string
	// Undoes is the key of the call that a compensation is for.
	Undoes string
	Body   []byte
}

// run is all the calls under one key of a step, and their compensation. Keys and bodies are hashed, and zero until seen.
type run struct {
	key, body         uint64
	undoKey, undoBody uint64
	step              uint8
	effect            Effect
}

var seed = maphash.MakeSeed()

func (r *run) open() bool { return r.effect == Declined || r.effect == Dropped }

// latest is the newest run of a step, or nil.
func (m *message) latest(step int) *run {
	for i := range slices.Backward(m.runs) {
		if int(m.runs[i].step) == step {
			return &m.runs[i]
		}
	}
	return nil
}

func (m *message) holds(step int) bool {
	r := m.latest(step)
	return r != nil && r.effect == Applied
}

func (m *message) inEffect() (steps int) {
	for step := range m.flow.Steps {
		if m.holds(step) {
			steps++
		}
	}
	return steps
}

func (m *message) applied() bool { return m.inEffect() == len(m.flow.Steps) }

// Called notes a call on which the backend means to have an effect. It returns the effect that it must
// have instead, as one that honours keys: a key that has been applied, refused or undone stays so.
func (h *History) Called(call Call, meant Effect) (effect Effect) {
	h.with(call.Message, func(m *message) {
		h.tally.Calls++
		if call.Undoes == "" {
			effect = h.forward(m, call, meant)
		} else {
			effect = h.backward(m, call, meant)
		}
	})
	return effect
}

func (h *History) forward(m *message, call Call, meant Effect) Effect {
	r, known := h.runOf(m, call, call.Key)
	if known {
		h.repeated(m, call.Message)
	} else {
		h.judgeStart(m, call)
	}
	step := m.flow.Steps[call.Step]
	if !agrees(&r.body, maphash.Bytes(seed, call.Body)) {
		h.breach(SameBytes, call.Message, "step %s came again under key %s, as %s", step.Name, call.Key, call.Body)
	}
	if step.Once && m.doubts > 0 {
		h.breach(NoRepeat, call.Message, "step %s came again under key %s", step.Name, call.Key)
	}
	if step.Once && meant != Declined {
		m.doubts++
	}
	if r.open() {
		r.effect = meant
	}
	if r.effect == undone {
		return Refused
	}
	return r.effect
}

func (h *History) backward(m *message, call Call, meant Effect) Effect {
	r, _ := h.runOf(m, call, call.Undoes)
	name := m.flow.Steps[call.Step].Name
	if r.undoKey != 0 {
		h.repeated(m, call.Message)
	} else if m.asked != Cancelled && m.overtaken(call.Message) {
		h.breach(InOrder, call.Message, "step %s is undone after id %d has started", name, m.group.started)
	}
	if !agrees(&r.undoKey, maphash.String(seed, call.Key)) {
		h.breach(OneKey, call.Message, "step %s is undone again, under the new key %s", name, call.Key)
	} else if !agrees(&r.undoBody, maphash.Bytes(seed, call.Body)) {
		h.breach(SameBytes, call.Message, "step %s is undone again under key %s, as %s", name, call.Key, call.Body)
	}
	if r.effect == undone {
		return Applied
	}
	if meant == Applied {
		r.effect = undone
		h.tally.Undone++
	}
	return meant
}

// agrees reports whether a hash is the one seen before, if any was.
func agrees(seen *uint64, hash uint64) bool {
	if *seen == 0 {
		*seen = hash
	}
	return *seen == hash
}

// runOf finds or begins the run of a key. A compensation may be the first to name one, since its call may never have arrived.
func (h *History) runOf(m *message, call Call, key string) (r *run, known bool) {
	hash := maphash.String(seed, key)
	if i := slices.IndexFunc(m.runs, func(r run) bool { return r.key == hash && int(r.step) == call.Step }); i >= 0 {
		return &m.runs[i], true
	}
	if last := m.latest(call.Step); last != nil && last.effect != Refused && last.effect != undone {
		h.breach(OneKey, call.Message, "step %s has the new key %s", m.flow.Steps[call.Step].Name, key)
	}
	m.runs = append(m.runs, run{key: hash, step: uint8(call.Step)})
	return &m.runs[len(m.runs)-1], false
}

func (m *message) overtaken(id ID) bool { return m.group != nil && m.group.started > id }

func (h *History) repeated(m *message, id ID) {
	if h.tally.Repeats++; m.overtaken(id) {
		h.tally.Late++
	}
}

// judgeStart holds the first call under a key to the order of steps and of messages. Only repeats may land late.
func (h *History) judgeStart(m *message, call Call) {
	id, name := call.Message, m.flow.Steps[call.Step].Name
	if m.outcome != "" {
		h.breach(OneOutcome, id, "step %s starts after the message is %s", name, m.outcome)
	}
	if call.Step > 0 && !m.holds(call.Step-1) {
		h.breach(InOrder, id, "step %s starts while the one before is not in effect", name)
	}
	if m.overtaken(id) {
		h.breach(InOrder, id, "step %s starts after id %d of group %s has", name, m.group.started, m.group.name)
		return
	}
	if m.group == nil {
		return
	}
	m.group.started = id
	before := m.previous
	for before != 0 && h.at(before).givenUp() {
		before = h.at(before).previous
	}
	if before != 0 && !h.at(before).applied() {
		h.breach(InOrder, id, "step %s starts before id %d of group %s has ended", name, before, m.group.name)
	}
}

// givenUp reports whether a message may have ended by an operator's hand. A completed one is cancelled beside its successors.
func (m *message) givenUp() bool {
	return m.asked == Cancelled || (m.asked == Discarded && m.inEffect() == 0)
}

// Happened tells an operator whether a step in doubt is in effect. If it is not, the hub may call it once more.
func (h *History) Happened(id ID, step int) (happened bool) {
	h.with(id, func(m *message) {
		if happened = m.holds(step); !happened {
			m.doubts-- // below zero if its call has not arrived, for it still may
		}
	})
	return happened
}
