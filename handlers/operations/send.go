package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/intake"
	"millrace/handlers/steps"
	"millrace/internal/config"
	"millrace/internal/wire"
	"millrace/outbox"
)

// CheckFlow says why a flow cannot be sent to, before a request's body is read.
func (s *Service) CheckFlow(flow string) error {
	e, err := s.engine()
	if err != nil {
		return err
	}
	if !e.Available() {
		return outbox.ErrUnavailable
	}
	return known("flow", flow, e.Config().Flows)
}

// Send commits a request's messages. Given time to wait, or in a flow that
// returns failures to its caller, it waits for the end of a single message.
// A conflict, and a failure that a caller waited for, come as a [wire.Problem].
func (s *Service) Send(ctx context.Context, flow string, request intake.Request, wait time.Duration) (wire.Sent, error) {
	e, err := s.engine()
	if err != nil {
		return wire.Sent{}, err
	}
	if signature, demanded := e.Config().Signatures[flow]; demanded {
		if err := verify(flow, signature, &request); err != nil {
			return wire.Sent{}, err
		}
	}
	configured := e.Config().Flows[flow]
	returns := configured != nil && configured.OnFailure == domain.FailureReturn
	request.Single = returns
	receipts, err := intake.Accept(e, flow, request)
	if errors.Is(err, intake.ErrUnknownFlow) {
		err = known("flow", flow, e.Config().Flows)
	}
	if err != nil {
		return wire.Sent{}, err
	}
	if problem := conflicts(receipts); problem != nil {
		return wire.Sent{}, problem
	}
	sent := wire.Sent{Messages: receipts}
	if len(receipts) != 1 || (wait == 0 && !returns) {
		return sent, nil
	}
	waiting := ctx
	if !returns {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	completion, overdue := e.Await(waiting, receipts[0].Number)
	if completion != nil {
		return s.result(ctx, e, completion.Message.Key(), *completion)
	}
	return s.outcome(ctx, e, sent, overdue, returns)
}

func conflicts(receipts []wire.Receipt) *wire.Problem {
	count, first := 0, 0
	for i, receipt := range receipts {
		if receipt.Status == wire.Conflict {
			if count++; count == 1 {
				first = i
			}
		}
	}
	if count == 0 {
		return nil
	}
	return &wire.Problem{Status: http.StatusConflict, Messages: receipts, Detail: fmt.Sprintf(
		"%d of %d messages (the first is in place %d) reuse an id with other content, and are kept in the inbox; any others were taken. "+
			"Give changed content a new id, or retry message %d from the inbox to deliver it as well.",
		count, len(receipts), first+1, receipts[first].Number)}
}

func (s *Service) outcome(ctx context.Context, e *engine.Engine, sent wire.Sent, overdue, returns bool) (wire.Sent, error) {
	sent.Number, sent.State = sent.Messages[0].Number, domain.Pending
	history, err := e.History(ctx, sent.Number)
	switch _, archived := errors.AsType[*outbox.ArchivedError](err); {
	case archived:
		return wire.Sent{}, &wire.Problem{Status: http.StatusGone, Number: sent.Number, Detail: fmt.Sprintf(
			"this is a duplicate of message %d, which has ended and been archived, so its outcome cannot be given. It will not run again.", sent.Number)}
	case err == nil && history.Message.Erased:
		return wire.Sent{}, erasedOutcome(history.Message)
	case err == nil && history.Message.State == domain.Completed:
		return s.result(ctx, e, domain.KeyOf(&history.Events[0]), engine.Completion{Message: history.Message, Bodies: steps.Bodies{}})
	case err == nil && (overdue || history.Message.State != domain.Pending):
		return wire.Sent{}, s.failure(ctx, e, history)
	case returns: // its caller would take a 202 for success
		return wire.Sent{}, &wire.Problem{
			Status: http.StatusServiceUnavailable, Number: sent.Number, State: sent.State,
			Detail: "the hub had to stop waiting before the message ended: send it again to learn its outcome",
		}
	default: // the message is committed, whatever has gone wrong since
		return sent, nil
	}
}

func (s *Service) result(ctx context.Context, e *engine.Engine, key domain.GroupKey, completion engine.Completion) (wire.Sent, error) {
	m, bodies := completion.Message, completion.Bodies
	_, flow, err := e.Version(domain.PlanKey{Flow: key.Flow, Version: m.Version})
	if err != nil {
		return wire.Sent{}, err
	}
	if missing := bodies.Missing(steps.Needs(nil, m, steps.End(flow))); len(missing) > 0 {
		loaded, err := s.log.Bodies(ctx, missing)
		if err != nil {
			return wire.Sent{}, err
		}
		maps.Copy(bodies, loaded)
	}
	result, err := steps.Outcome(flow, m, steps.EnvOf(flow, key.Name, m, steps.End(flow), bodies))
	if err != nil {
		return wire.Sent{}, &wire.Problem{
			Status: http.StatusBadGateway, Number: m.Number, State: m.State, Kind: domain.KindExpression,
			Detail: fmt.Sprintf("message %d is completed and in effect, but the flow's `result` failed: %v. Read its replies in the message, or cancel it.", m.Number, err),
		}
	}
	return wire.Sent{Number: m.Number, State: m.State, Result: result}, nil
}

// failure tells a waiting caller why its message did not complete.
func (s *Service) failure(ctx context.Context, e *engine.Engine, history *engine.History) *wire.Problem {
	m, p := history.Message, history.Message.Progress
	undoRemains := p.Undoing && !m.State.Ended() && (p.Entry == nil || needsCall(p.Entry.Kind))
	problem := &wire.Problem{Status: http.StatusBadGateway, Number: m.Number, State: m.State, Compensating: &undoRemains}
	problem.Detail = "the message did not complete"
	cause := p.Failure
	if cause == nil {
		cause = p.Entry
	}
	if cause != nil {
		// Without the reply the answer is poorer, but still right.
		bodies, _ := s.log.Bodies(ctx, []domain.Position{cause.Evidence})
		problem.Kind, problem.Step = cause.Kind, cause.Step
		problem.Detail = withExcerpt(cause.Cause, bodies[cause.Evidence])
		problem.Reply = replyAt(history, cause.Evidence, bodies)
	}
	flow := e.Config().Flows[history.Flow]
	switch {
	case m.State == domain.Pending:
		problem.Status = http.StatusGatewayTimeout
		if cause == nil {
			problem.Detail = "the deadline passed"
		}
		problem.Detail += fmt.Sprintf(". The hub is still settling message %d: look it up to see how it ends.", m.Number)
		return problem
	case cause == nil:
	case cause.Kind == domain.KindRejected:
		problem.Status = http.StatusUnprocessableEntity
	case cause.Kind == domain.KindExpired || (flow != nil && flow.Deadline > 0 && cause.OpenedAt.Sub(m.Since()) >= flow.Deadline):
		problem.Status = http.StatusGatewayTimeout
	}
	switch m.State {
	case domain.Returned:
		problem.Detail += cmp.Or(lasting(e, history), ". Nothing is left to undo") + ". Send it again once the cause is gone."
	case domain.Failed:
		problem.Detail += fmt.Sprintf(". Message %d is in the inbox (%s), where an operator can deal with it.", m.Number, p.Entry.Kind)
	default:
		problem.Detail += fmt.Sprintf(". Message %d has been %s, and will not run again.", m.Number, m.State)
	}
	return problem
}

func replyAt(history *engine.History, position domain.Position, bodies steps.Bodies) *wire.Content {
	for i := range history.Events {
		if exchange, _, ok := domain.ExchangeOf(&history.Events[i]); ok && history.Events[i].Position == position && exchange.Status != 0 {
			reply := ContentOf(exchange.ContentType, bodies[position])
			reply.Status = exchange.Status
			return &reply
		}
	}
	return nil
}

// Invocations returns what answers each type of the RTIL call. It is empty while that is turned off.
func (s *Service) Invocations() (map[string]config.Invocation, error) {
	e, err := s.engine()
	if err != nil {
		return nil, err
	}
	return e.Config().RTIL, nil
}
