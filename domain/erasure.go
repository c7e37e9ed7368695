package domain

func init() { register[MessageErased]() }

// MessageErased calls for the removal of an ended message's content: the
// bodies of its events, and its kept headers.
type MessageErased struct {
	Reasoned
	// Copies are events of other messages whose bodies go too: replies to a batch that it was in.
	Copies []Position `json:"copies,omitempty"`
}

func (*MessageErased) Type() EventType { return "message.erased" }

// Erase puts the erasure of an ended message on record.
type Erase struct{ Copies []Position }

// ErrErased refuses to erase a message twice.
const ErrErased = Refusal("the message is erased already")

func (a Erase) decide(d *draft, by Actor) error {
	switch m := d.message; {
	case m.Erased:
		return ErrErased
	case !m.State.Ended():
		return m.ErrNotErasable()
	}
	d.emit(&MessageErased{Reasoned{by.Reason}, a.Copies})
	return nil
}

// ErrNotErasable refuses to erase a message that has not ended.
func (m *Message) ErrNotErasable() error {
	if m.State == Failed {
		return refuse("message %d is in the inbox, and only an ended message can be erased: discard or resolve it first", m.Number)
	}
	return refuse("message %d is pending, and only an ended message can be erased: wait for it, or cancel it first", m.Number)
}

// snapshotRecord is a copy of the record for the snapshot. That of an ended
// message leaves the kept headers to the log, where an erasure finds them.
func (m *Message) snapshotRecord() *Message {
	record := m.Clone()
	if m.State.Ended() && m.Envelope != nil {
		envelope := *m.Envelope
		envelope.Headers, record.Envelope = nil, &envelope
	}
	return record
}
