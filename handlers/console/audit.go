package console

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
	"millrace/projections"
)

type auditPage struct {
	Everything  bool // not only what people did
	Filter      domain.EventFilter
	Type        string
	Types       []domain.EventType
	Flows       []wire.Flow
	Events      []wire.Event
	Pager       pager
	TimeControl timeControl
}

// timeControl is the form that leads to the past.
type timeControl struct{ At string }

const localTime = "2006-01-02T15:04:05"

func (c *Console) audit(v *visit) error {
	page := auditPage{
		Everything: v.value("show") == "all", Filter: domain.EventFilter{Flow: v.value("flow"), Actor: v.value("actor")},
		Type: v.value("type"), Types: domain.EventTypes(), TimeControl: timeControl{time.Now().UTC().Format(localTime)},
	}
	if page.Type != "" {
		if page.Filter.Types = domain.TypesMatching(page.Type); len(page.Filter.Types) == 0 {
			return refuse(http.StatusBadRequest, "%q is not a type of event: choose one from the list", page.Type)
		}
	}
	list, err := c.service.Latest(v.ctx(), page.Filter, !page.Everything, v.paging())
	page.Events, page.Pager = list.Items, v.pager(list.Next)
	if page.Flows = items[wire.Flow](&err)(c.service.Flows(v.ctx(), everything)); err != nil {
		return err
	}
	return show(v, live("audit", "Audit", "Audit"), page)
}

type pastPage struct {
	TimeControl          timeControl
	Position             domain.Position
	Event                *wire.Event // the last by then, unless there was none
	Earlier, Later, View string
	Views                []string
	Entries              []wire.Entry
	Groups               []groupRow
	Backends             []wire.Backend
	Pager                pager
}

// momentOf reads a position, or a time as the time control writes it.
func momentOf(text string) (*operations.Moment, error) {
	if position, err := strconv.ParseInt(text, 10, 64); err == nil && position >= 0 {
		return &operations.Moment{Position: domain.Position(position)}, nil
	}
	if strings.Count(text, ":") == 1 { // browsers leave out seconds that are zero
		text += ":00"
	}
	at, err := time.Parse(localTime, text)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "choose a time, or give a position in the log: %q is neither", text)
	}
	// The control shows whole seconds, so all of that second counts.
	return &operations.Moment{Time: new(at.Add(time.Second - time.Microsecond))}, nil
}

func (c *Console) past(v *visit) error {
	page := pastPage{Views: []string{"inbox", "groups", "backends"}, TimeControl: timeControl{v.value("at")}}
	moment, err := momentOf(v.value("at"))
	if err != nil {
		return err
	}
	if page.View, err = oneOf(v, "view", page.Views); err != nil {
		return err
	}
	then, err := c.service.AsOf(v.ctx(), moment)
	if err != nil {
		return err
	}
	switch page.View {
	case "groups":
		list, failure := then.Groups(v.ctx(), projections.GroupFilter{}, v.paging())
		page.Groups, page.Position, page.Pager, err = groupRows(list.Items), list.Position, v.pager(list.Next), failure
	case "backends":
		list, failure := then.Backends(v.ctx(), everything)
		page.Backends, page.Position, err = list.Items, list.Position, failure
	default:
		list, failure := then.Inbox(v.ctx(), wire.InboxFilter{}, v.paging())
		page.View, page.Entries, page.Position, page.Pager, err = "inbox", list.Items, list.Position, v.pager(list.Next), failure
	}
	if err == nil {
		err = c.addNeighbours(v, &page)
	}
	if err != nil {
		return err
	}
	return show(v, frame{Template: "past", Section: "Audit", Title: "As it was"}, page)
}

// addNeighbours finds the event at the page's position, and the ways one event back and forth.
func (c *Console) addNeighbours(v *visit, page *pastPage) error {
	at := func(position domain.Position) string { return strconv.FormatInt(int64(position), 10) }
	latest, err := c.service.Latest(v.ctx(), domain.EventFilter{}, false, projections.Paging{Limit: 1, Cursor: at(page.Position)})
	if page.Position > 0 && len(latest.Items) == 1 {
		page.Event, page.Earlier = &latest.Items[0], address("/audit/past", "at", at(page.Position-1), "view", page.View)
		page.TimeControl.At = page.Event.Time.Format(localTime)
	}
	if page.Position < latest.Position {
		page.Later = address("/audit/past", "at", at(page.Position+1), "view", page.View)
	}
	return err
}
