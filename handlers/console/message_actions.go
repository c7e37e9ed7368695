package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
)

func (c *Console) messageActions() []action {
	const path = "/messages/{number}"
	return []action{
		{path + "/retry", c.aboutMessage(askRetry), onMessage(c, c.service.Retry, func(v *visit) (wire.Retry, error) { return wire.Retry{Action: v.reason()}, nil })},
		{path + "/resolve", c.aboutMessage(askResolve), onMessage(c, c.service.Resolve, resolution)},
		{path + "/discard", c.aboutMessage(askDiscard), onMessage(c, c.service.Discard, justReason)},
		{path + "/cancel", c.aboutMessage(askCancel), onMessage(c, c.service.Cancel, justReason)},
		{path + "/erase", c.aboutMessage(askErase), onMessage(c, c.service.Erase, justReason)},
	}
}

func justReason(v *visit) (wire.Action, error) { return v.reason(), nil }

// seenOf names the inbox entry that a form is about. A page may be open for long,
// and its answer must not go to an entry that has taken that one's place.
func seenOf(m *wire.MessageDetail) string {
	if m.Entry == nil {
		return ""
	}
	return strconv.FormatInt(m.Entry.Since.UnixMicro(), 10)
}

func (c *Console) messageOf(v *visit) (*wire.MessageDetail, error) {
	number, err := v.number()
	if err != nil {
		return nil, err
	}
	return c.service.Message(v.ctx(), number, nil)
}

func onMessage[T any](c *Console, act func(context.Context, operations.MessageAction, T) (wire.Acted, error), read func(*visit) (T, error)) func(*visit) (outcome, error) {
	return func(v *visit) (outcome, error) {
		m, err := c.messageOf(v)
		if err != nil {
			return outcome{}, err
		}
		if m.Entry != nil && seenOf(m) != v.value("seen") {
			return outcome{}, refuse(http.StatusConflict, "message %d has failed anew since you opened the page, so nothing was done. The cause is now: %s", m.Number, m.Entry.Cause)
		}
		request, err := read(v)
		if err != nil {
			return outcome{}, err
		}
		acted, err := act(v.ctx(), operations.MessageAction{Number: m.Number, Actor: v.caller.Actor()}, request)
		return outcome{acted.Detail, messageAddress(m.Number)}, err
	}
}

func (c *Console) aboutMessage(ask func(*wire.MessageDetail) question) func(*visit) (question, error) {
	return func(v *visit) (question, error) {
		m, err := c.messageOf(v)
		if err != nil {
			return question{}, err
		}
		q := ask(m)
		q.Seen, q.Back = seenOf(m), messageAddress(m.Number)
		q.Subject = fmt.Sprintf("Flow %s, group %s, id %s: %s", m.Flow, cmp.Or(m.Group, "none"), cmp.Or(m.ID, "none"), m.State)
		if m.Entry != nil {
			q.Quote = m.Entry.Cause
		}
		return q, nil
	}
}

func kindOf(m *wire.MessageDetail) domain.Kind {
	if m.Entry == nil {
		return ""
	}
	return m.Entry.Kind
}

func askRetry(m *wire.MessageDetail) question {
	q := question{Title: fmt.Sprintf("Retry message %d?", m.Number), Button: "Retry", Consequence: "The steps that are not in effect run again."}
	switch kindOf(m) {
	case domain.KindInDoubt:
		q.Destructive, q.Consequence = true, "The same call is made again. If the first took effect, and the backend ignores its key, step "+m.Entry.Step+" happens twice."
	case domain.KindConflict:
		q.Destructive, q.Consequence = true, fmt.Sprintf("It is delivered as well as message %d, which has the same id.", m.Entry.ConflictsWith)
	case domain.KindUnreadable:
		q.Consequence = "It is read again as it is, which helps once the flow has been mended, and becomes a new message."
	case domain.KindLate:
		q.Destructive, q.Consequence = true, "It is delivered after messages that should have followed it."
	case domain.KindCleanup:
		q.Consequence = "The compensation that failed runs again."
	default:
	}
	return q
}

func askDiscard(m *wire.MessageDetail) question {
	q := question{
		Title: fmt.Sprintf("Discard message %d?", m.Number), Button: "Discard", Destructive: true,
		Consequence: "It will never run, and its group goes on. This cannot be taken back.",
	}
	if m.Entry != nil && len(m.Entry.InEffect) > 0 {
		q.Consequence += " These steps may be in effect, and are not undone: " + strings.Join(m.Entry.InEffect, ", ") + "."
	}
	return q
}

func askCancel(m *wire.MessageDetail) question {
	return question{
		Title: fmt.Sprintf("Cancel message %d?", m.Number), Button: "Cancel the message", Destructive: true,
		Consequence: "Its finished steps are undone, last first. Steps that have no compensation stay in effect. This cannot be taken back.",
	}
}

func askErase(m *wire.MessageDetail) question {
	return question{
		Title: fmt.Sprintf("Erase message %d?", m.Number), Button: "Erase", Destructive: true,
		Consequence: "Its document and replies leave the log for good, and it can no longer be undone. Its events, id and group stay.",
	}
}

func askResolve(m *wire.MessageDetail) question {
	q := question{
		Title: fmt.Sprintf("Resolve message %d?", m.Number), Button: "Resolve", Destructive: true,
		Consequence: "This records that you have finished it by hand. The hub makes no more calls for it, and its group goes on.",
	}
	switch kindOf(m) {
	case domain.KindInDoubt:
		q.Consequence = "Look in backend " + m.Entry.Backend + " first. The flow carries on from your answer."
		if call := m.Entry.Request; call != nil {
			q.Consequence = fmt.Sprintf("Look in backend %s first, for the call %s with the key %s. The flow carries on from your answer.",
				m.Entry.Backend, strings.TrimSpace(call.Method+" "+call.Path), call.Key)
		}
		q.Fields = []field{
			{Name: "happened", Label: "Did step " + m.Entry.Step + " take effect?", Choices: []choice{{"yes", "Yes, it happened"}, {"no", "No, it did not"}}},
			{Name: "reply", Label: "Its reply as JSON, if it happened and later steps need one", Long: true},
		}
	case domain.KindCleanup:
		q.Consequence = "This records that you have undone step " + m.Entry.Step + " by hand."
		if m.Entry.Runbook != "" {
			q.Consequence += " Its runbook says: " + m.Entry.Runbook
		}
	default:
	}
	return q
}

func resolution(v *visit) (wire.Resolve, error) {
	resolve := wire.Resolve{Action: v.reason(), Reply: json.RawMessage(strings.TrimSpace(v.value("reply")))}
	happened, err := oneOf(v, "happened", []string{"yes", "no"})
	if happened != "" {
		resolve.Happened = new(happened == "yes")
	}
	if len(resolve.Reply) > 0 && !json.Valid(resolve.Reply) {
		err = domain.Unclear("the reply is not JSON: mend it, or leave it empty")
	}
	return resolve, err
}
