package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/projections"
)

// groupTabs leaves out idle groups, which need nobody and are found by name.
var groupTabs = []domain.GroupState{domain.StateBlocked, domain.StateWaiting, domain.StatePaused, domain.StateRunning}

func groupsIn(state domain.GroupState) projections.GroupFilter {
	return projections.GroupFilter{State: state}
}

type groupRow struct{ wire.Group }

// Lacks names the missing numbers.
func (g groupRow) Lacks() string {
	const named = 5
	var numbers []string
	for _, number := range g.Missing[:min(len(g.Missing), named)] {
		numbers = append(numbers, number.String())
	}
	switch list := strings.Join(numbers, ", "); {
	case len(g.Missing) == 1:
		return "number " + list
	case len(g.Missing) > named:
		return "numbers " + list + " and more"
	default:
		return "numbers " + list
	}
}

func groupRows(groups []wire.Group) []groupRow {
	rows := make([]groupRow, len(groups))
	for i, group := range groups {
		rows[i] = groupRow{group}
	}
	return rows
}

type groupsPage struct {
	Filter projections.GroupFilter
	Tabs   []domain.GroupState
	Groups []groupRow
	Pager  pager
}

func (c *Console) groups(v *visit) error {
	state, err := oneOf(v, "state", groupTabs)
	if err != nil {
		return err
	}
	filter := projections.GroupFilter{Flow: v.value("flow"), State: state}
	list, err := c.service.Groups(v.ctx(), filter, v.paging())
	if err != nil {
		return err
	}
	return show(v, live("groups", "Groups", "Groups"), groupsPage{filter, groupTabs, groupRows(list.Items), v.pager(list.Next)})
}

func (c *Console) groupOf(v *visit) (wire.Group, error) {
	key := v.groupKey()
	if key.Flow != "" && key.Name != "" {
		list, err := c.service.Groups(v.ctx(), projections.GroupFilter{Flow: key.Flow, Group: key.Name}, projections.Paging{Limit: 1})
		if err != nil {
			return wire.Group{}, err
		} else if len(list.Items) == 1 {
			return list.Items[0], nil
		}
	}
	return wire.Group{}, refuse(http.StatusNotFound, "flow %q has no group %q: a group appears with its first message", key.Flow, key.Name)
}

type groupPage struct {
	groupRow
	Ordered  bool
	Order    string
	Blocker  *wire.Entry
	Cells    []cell
	Messages []wire.Message
	More     bool
}

func (c *Console) group(v *visit) error {
	group, err := c.groupOf(v)
	if err != nil {
		return err
	}
	latest, err := c.service.Messages(v.ctx(), projections.MessageFilter{Flow: group.Flow, Group: group.Group, NewestFirst: true}, projections.Paging{Limit: messagesDrawn})
	if err != nil {
		return err
	}
	page := groupPage{groupRow: groupRow{group}, Messages: latest.Items[:min(len(latest.Items), pageSize)], More: len(latest.Items) > pageSize}
	known := latest.Items
	if group.BlockedBy != nil {
		blocker, err := c.service.Message(v.ctx(), *group.BlockedBy, nil)
		if err != nil {
			return err
		}
		if page.Blocker = blocker.Entry; !slices.ContainsFunc(known, func(m wire.Message) bool { return m.Number == blocker.Number }) {
			known = append(slices.Clone(known), blocker.Message)
		}
	}
	definitions, err := c.service.Definitions()
	if err != nil {
		return err
	}
	var increment int64
	if flow := definitions[group.Flow]; flow != nil {
		page.Ordered, page.Order, increment = flow.Order.By != nil, orderOf(flow), flow.Order.Increment
	}
	page.Cells = cellsOf(group, known, increment, latest.Next == nil)
	return show(v, live("group", "Groups", fmt.Sprint("Group ", group.Group)), page)
}
