package witness

// Acknowledged notes the number that the hub gave for a message, in any answer.
func (h *History) Acknowledged(id ID, number int64) {
	h.with(id, func(m *message) {
		switch other := h.numbers[number]; {
		case m.number == number:
		case m.number != 0:
			h.breach(OneNumber, id, "it is now number %d", number)
		case other != 0:
			h.breach(OneNumber, id, "it got number %d, which id %d has", number, other)
		default:
			m.number, h.numbers[number] = number, id
			h.tally.Acknowledged++
		}
	})
}

// Sent returns a message's flow, and its number, which is zero until it is acknowledged.
func (h *History) Sent(id ID) (flow *Flow, number int64) {
	h.with(id, func(m *message) { flow, number = m.flow, m.number })
	return flow, number
}

// Missing notes that the hub denied having a message which it had acknowledged.
func (h *History) Missing(id ID) {
	h.with(id, func(*message) { h.breach(NothingLost, id, "the hub does not know it") })
}

// Ask notes that an operator is about to discard or cancel a message. It reports false, and notes nothing, if the other has been asked for.
func (h *History) Ask(id ID, end Outcome) (noted bool) {
	h.with(id, func(m *message) {
		if noted = m.asked == "" || m.asked == end; noted {
			m.asked = end
		}
	})
	return noted
}

// Ended notes that the hub gave an outcome for a message.
func (h *History) Ended(id ID, outcome Outcome) {
	h.with(id, func(m *message) {
		// A cancellation undoes a completed message, and answers that tell of the two may cross.
		crossed := m.asked == Cancelled && outcome != Discarded && m.outcome != Discarded
		switch {
		case m.outcome != "" && m.outcome != outcome && !crossed:
			h.breach(OneOutcome, id, "it was %s, and is now %s", m.outcome, outcome)
		case outcome != Completed && outcome != m.asked:
			h.breach(TrueOutcome, id, "it is %s, which nobody asked for", outcome)
		case outcome != Completed && m.inEffect() > 0:
			h.breach(TrueOutcome, id, "it is %s, with %d steps in effect", outcome, m.inEffect())
		case outcome == Completed && !m.applied() && !crossed:
			h.breach(TrueOutcome, id, "it is completed, with %d steps in effect", m.inEffect())
		}
		if m.outcome == "" || outcome == Cancelled {
			m.outcome = outcome
		}
	})
}

// Outcome is the end that has been seen of a message, if any.
func (h *History) Outcome(id ID) (outcome Outcome) {
	h.with(id, func(m *message) { outcome = m.outcome })
	return outcome
}

// Unfinished notes that the hub called a message unfinished, in answer to a question put after the outcome given had been seen.
func (h *History) Unfinished(id ID, before Outcome) {
	h.with(id, func(m *message) {
		if before != "" && (before != Completed || m.asked != Cancelled) {
			h.breach(OneOutcome, id, "it was %s, and is unfinished again", before)
		}
	})
}

// Close ends a history in which the hub has come to rest, and the outcome of every message that it has has been noted.
func (h *History) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range h.messages {
		switch m, id := &h.messages[i], ID(i+1); {
		case m.number != 0 && m.outcome == "":
			h.breach(NothingLost, id, "it has not ended, and has %d steps in effect", m.inEffect())
		case m.outcome == Completed && !m.applied():
			h.breach(TrueOutcome, id, "it stays completed, with %d steps in effect", m.inEffect())
		}
	}
}
