package console

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

type messagesPage struct {
	Filter   projections.MessageFilter
	Filtered bool
	Flows    []wire.Flow
	States   []domain.MessageState
	Messages []wire.Message
	Pager    pager
}

func (c *Console) messages(v *visit) error {
	state, err := oneOf(v, "state", domain.MessageStates())
	if err != nil {
		return err
	}
	f := projections.MessageFilter{Flow: v.value("flow"), Group: v.value("group"), ID: v.value("id"), State: state, NewestFirst: true}
	if text := v.value("trace_id"); text != "" {
		var ok bool
		if f.TraceID, ok = domain.ParseTraceID(text); !ok {
			return refuse(http.StatusBadRequest, "%q is not a trace id, which has 32 hexadecimal digits", text)
		}
	}
	list, err := c.service.Messages(v.ctx(), f, v.paging())
	page := messagesPage{
		Filter: f, Filtered: f.Flow+f.Group+f.ID+f.TraceID+string(state) != "", States: domain.MessageStates(), Messages: list.Items, Pager: v.pager(list.Next),
		Flows: items[wire.Flow](&err)(c.service.Flows(v.ctx(), everything)),
	}
	if err != nil {
		return err
	}
	return show(v, live("messages", "Messages", "Messages"), page)
}

// finding is the messages that match a search in one way.
type finding struct {
	Title    string
	Messages []wire.Message
	More     string
}

type searchPage struct {
	Query    string
	Findings []finding
}

// search tries every reading of a text, since 17 may be a number, an id and a group.
func (c *Console) search(v *visit) error {
	query := strings.TrimSpace(v.value("q"))
	if query == "" {
		return v.goTo("/messages")
	}
	page := searchPage{Query: query}
	if number, err := strconv.ParseInt(strings.TrimPrefix(query, "#"), 10, 64); err == nil {
		m, err := c.service.Message(v.ctx(), domain.Number(number), nil)
		if err == nil {
			page.Findings = append(page.Findings, finding{Title: "With this number", Messages: []wire.Message{m.Message}})
		} else if !is[*operations.NotFoundError](err) && !is[*outbox.ArchivedError](err) {
			return err
		}
	}
	type reading struct {
		title, parameter string
		filter           projections.MessageFilter
	}
	readings := []reading{
		{"With this id", "id", projections.MessageFilter{ID: query}},
		{"In this group", "group", projections.MessageFilter{Group: query}},
	}
	if trace, ok := domain.ParseTraceID(query); ok {
		readings = append(readings, reading{"In this trace", "trace_id", projections.MessageFilter{TraceID: trace}})
	}
	for _, r := range readings {
		r.filter.NewestFirst = true
		list, err := c.service.Messages(v.ctx(), r.filter, projections.Paging{Limit: pageSize})
		if err != nil {
			return err
		}
		found := finding{Title: r.title, Messages: list.Items}
		if list.Next != nil {
			found.More = address("/messages", r.parameter, query)
		}
		page.Findings = append(page.Findings, found)
	}
	page.Findings = slices.DeleteFunc(page.Findings, func(f finding) bool { return len(f.Messages) == 0 })
	if len(page.Findings) == 1 && len(page.Findings[0].Messages) == 1 {
		return v.goTo(messageAddress(page.Findings[0].Messages[0].Number))
	}
	return show(v, frame{Template: "search", Section: "Messages", Title: "Search", Query: query}, page)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
