package operations

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/outbox/audit"
)

// Erase removes an ended message's content, on record. Asking again is harmless.
func (s *Service) Erase(ctx context.Context, on MessageAction, erase wire.Action) (wire.Acted, error) {
	e, history, err := s.history(ctx, on.Number, on.Allowed)
	if err != nil {
		return wire.Acted{}, err
	}
	m := history.Message
	if !m.State.Ended() {
		return wire.Acted{}, m.ErrNotErasable()
	}
	shared, err := audit.SharedReplies(ctx, s.log, history.Events)
	if err != nil {
		return wire.Acted{}, err
	}
	// The projections hold a message's headers until they show it ended.
	if err := e.Sync(ctx); err != nil {
		return wire.Acted{}, err
	}
	err = s.act(ctx, on.Actor, erase, func(e *engine.Engine, by domain.Actor) error {
		return e.ActOnMessage(ctx, engine.Order{Number: on.Number, Action: domain.Erase{Copies: shared.Spare}}, by)
	})
	if err != nil && !errors.Is(err, domain.ErrErased) {
		return wire.Acted{}, err
	}
	if err := audit.Erase(ctx, s.log, on.Number); err != nil {
		return wire.Acted{}, err
	}
	detail := fmt.Sprintf("message %d is erased", on.Number)
	if len(shared.Holders) > 0 {
		detail += ". A backend gave the same reply to others of its batch, which keep it for their results and compensations. " +
			"If it quotes this message, erase them too: " + strings.Trim(fmt.Sprint(shared.Holders), "[]")
	}
	return wire.Acted{Number: on.Number, State: m.State, Detail: detail}, nil
}

// erasedOutcome answers a sender who waits for the outcome of an erased message.
func erasedOutcome(m *domain.Message) *wire.Problem {
	return &wire.Problem{Status: http.StatusGone, Number: m.Number, State: m.State, Detail: fmt.Sprintf(
		"this is a duplicate of message %d, which is %s and has been erased, so its outcome cannot be given. It will not run again.", m.Number, m.State)}
}
