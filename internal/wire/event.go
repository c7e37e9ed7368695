package wire

import "millrace/domain"

// EventOf shows an event without its body.
func EventOf(r domain.Record) Event {
	e := Event{Position: r.Position, Type: r.Type, Time: r.Time.UTC(), Flow: r.Flow, Group: r.Group, ID: r.ID, Actor: r.Actor, Data: r.Data}
	if r.Message != 0 {
		e.Message = new(r.Message)
	}
	return e
}
