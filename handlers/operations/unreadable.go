package operations

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/intake"
	"millrace/internal/wire"
)

func isUnreadable(history *engine.History) bool {
	entry := history.Message.Entry()
	return entry != nil && entry.Kind == domain.KindUnreadable
}

// rereading returns the request that a retry of an unreadable record makes, if the flow would take it.
func (s *Service) rereading(ctx context.Context, e *engine.Engine, history *engine.History, retry wire.Retry) (intake.Request, error) {
	m := history.Message
	if m.Document().Type == intake.WholeFile {
		return intake.Request{}, domain.Refusal(fmt.Sprintf("message %d is a whole file, which only its source can cut into records: put the corrected file in the folder, and discard this entry", m.Number))
	}
	bodies, err := s.log.Bodies(ctx, []domain.Position{m.Document().Position})
	if err != nil {
		return intake.Request{}, err
	}
	if !given(retry.Body) {
		retry.Body = nil
	}
	request := intake.Reread(m, bodies[m.Document().Position], retry.Body)
	for _, err := range intake.Messages(e.Config().Flows[history.Flow], 0, request) {
		if err != nil && retry.Body == nil {
			return request, domain.Refusal(fmt.Sprintf("message %d still cannot be read (%v): retry it with a corrected document, or discard it", m.Number, err))
		} else if err != nil {
			return request, err
		}
	}
	return request, nil
}

// reread takes an unreadable record in as a new message, since only intake can give it its identity, group and turn.
// That comes first, and is a duplicate if it is repeated, so a crash before the entry is closed loses and doubles nothing.
func (s *Service) reread(ctx context.Context, e *engine.Engine, history *engine.History, retry wire.Retry, by domain.Actor) (string, error) {
	request, err := s.rereading(ctx, e, history, retry)
	if err != nil {
		return "", err
	}
	request.Actor = by.Name
	receipts, err := intake.Accept(e, history.Flow, request)
	if err != nil {
		return "", err
	}
	outcome := "taken in as " + describeReceipts(receipts)
	by.Reason = strings.TrimSuffix(outcome+": "+by.Reason, ": ")
	err = e.ActOnMessage(ctx, engine.Order{Number: history.Message.Number, Action: domain.Resolve{}}, by)
	if _, refused := errors.AsType[domain.Refusal](err); refused {
		err = domain.Refusal(fmt.Sprintf("someone else closed the entry meanwhile, but the record was %s: cancel that if it is not wanted", outcome))
	}
	return outcome, err
}

func describeReceipts(receipts []wire.Receipt) string {
	switch {
	case len(receipts) == 0:
		return "no message, since it holds none"
	case len(receipts) > 1:
		return fmt.Sprintf("%d messages, from message %d on", len(receipts), receipts[0].Number)
	case receipts[0].Status == wire.Conflict:
		return fmt.Sprintf("message %d, which is in the inbox as a conflict", receipts[0].Number)
	default:
		return fmt.Sprintf("message %d", receipts[0].Number)
	}
}

func (s *Service) retryUnreadable(ctx context.Context, history *engine.History, actor string, retry wire.Retry) (wire.Acted, error) {
	acted := wire.Acted{Number: history.Message.Number, State: domain.Resolved}
	err := s.act(ctx, actor, retry.Action, func(e *engine.Engine, by domain.Actor) error {
		outcome, err := s.reread(ctx, e, history, retry, by)
		acted.Detail = fmt.Sprintf("record %d is %s", acted.Number, outcome)
		return err
	})
	return acted, err
}

// rereadAll is a bulk retry of unreadable records, in their order, as after the flow has been mended.
func (s *Service) rereadAll(ctx context.Context, e *engine.Engine, orders []engine.Order, by domain.Actor) []error {
	outcomes := make([]error, len(orders))
	for i, order := range orders {
		history, err := e.History(ctx, order.Number)
		switch {
		case err != nil:
		case isUnreadable(history):
			_, err = s.reread(ctx, e, history, wire.Retry{}, by)
		default:
			err = domain.Refusal("it has left the inbox")
		}
		outcomes[i] = err
	}
	return outcomes
}
