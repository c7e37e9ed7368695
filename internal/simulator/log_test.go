package simulator

import (
	"encoding/json"

	"millrace/domain"
)

// eventLog stands in for the database's log. It keeps each event as read back from its JSON.
type eventLog struct {
	*world
	events     []domain.Event
	histories  map[domain.Number][]domain.Event
	identities map[domain.Identity]claim
}

type claim struct {
	number domain.Number
	digest [16]byte
}

func newEventLog(w *world) *eventLog {
	return &eventLog{world: w, histories: map[domain.Number][]domain.Event{}, identities: map[domain.Identity]claim{}}
}

// commit completes events in place, and stores them.
func (l *eventLog) commit(events []domain.Event) {
	for i := range events {
		e := &events[i]
		e.Position, e.Time = domain.Position(len(l.events)+1), l.now
		if digest, arrives := e.Arrives(); arrives {
			l.identify(e, digest)
		} else if e.FreesIdentity() && l.identities[identityOf(e)].number == e.Message {
			delete(l.identities, identityOf(e))
		}
		text, err := json.Marshal(e.Data)
		l.must(err)
		stored := *e
		stored.Data, err = domain.DecodeData(e.Data.Type(), domain.EventVersion, text)
		l.must(err)
		l.events = append(l.events, stored)
		if e.Message != 0 {
			l.histories[e.Message] = append(l.histories[e.Message], stored)
		}
		l.note("%d: %s #%d %s/%s %s", e.Position, e.Data.Type(), e.Message, e.Flow, e.Group, text)
		l.witness.read(&stored)
	}
}

func identityOf(e *domain.Event) domain.Identity { return domain.IdentityOf(e.Flow, e.Group, e.ID) }

func (l *eventLog) identify(e *domain.Event, digest [16]byte) {
	e.Message = domain.Number(e.Position)
	switch first, taken := l.identities[identityOf(e)]; {
	case !taken:
		l.identities[identityOf(e)] = claim{e.Message, digest}
	case first.digest == digest:
		e.Message, e.Data, e.Body = first.number, &domain.MessageDuplicate{}, nil
	default:
		e.Data = &domain.MessageConflict{With: first.number, Arrival: e.Data.(*domain.MessageAccepted).Arrival}
	}
}

func (l *eventLog) body(content domain.Content) []byte {
	if content.Position == 0 {
		return nil
	}
	return l.events[content.Position-1].Body
}
