package operations

import (
	"context"
	"errors"
	"slices"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
)

// Flows limits a token to some flows. Nil allows all.
type Flows []string

// Allow reports whether a flow is among them.
func (f Flows) Allow(flow string) bool { return f == nil || slices.Contains(f, flow) }

// history reads a message. One outside the allowed flows looks like none at all.
func (s *Service) history(ctx context.Context, number domain.Number, allowed Flows) (*engine.Engine, *engine.History, error) {
	e, err := s.engine()
	if err != nil {
		return nil, nil, err
	}
	history, err := e.History(ctx, number)
	if errors.Is(err, engine.ErrNoMessage) || (err == nil && !allowed.Allow(history.Flow)) {
		err = notFound("there is no message %d: use the number that the hub gave when it was sent", number)
	}
	return e, history, err
}

// Message reads one message from the log, so it is always current.
func (s *Service) Message(ctx context.Context, number domain.Number, allowed Flows) (*wire.MessageDetail, error) {
	for {
		e, history, err := s.history(ctx, number, allowed)
		if err != nil {
			return nil, err
		}
		m := history.Message
		detail := &wire.MessageDetail{Message: wire.Message{
			Number: number, Flow: history.Flow, Group: history.Group, ID: m.ID, State: m.State, AcceptedAt: m.AcceptedAt.UTC(), TraceID: m.TraceID(),
		}}
		if detail.Erased = m.Erased; m.Erased {
			for _, event := range history.Events {
				detail.Events = append(detail.Events, eventOf(event))
			}
			return detail, nil
		}
		if m.State == domain.Pending {
			waiting, pending := e.WaitingFor(number)
			if !pending {
				continue // it has ended since its events were read
			}
			detail.WaitingFor = &waiting
		}
		return detail, s.tell(ctx, e, history, detail)
	}
}
