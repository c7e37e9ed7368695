package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// GroupFilter narrows a list of groups. Empty fields match everything.
type GroupFilter struct {
	Flow, Group string
	State       domain.GroupState
}

// Group is a row of the list of groups.
type Group struct {
	Flow, Name string
	State      domain.GroupState
	Pending    int
	BlockedBy  domain.Number
	// In sequence mode: the number awaited, the step between numbers, and the lowest one parked, if any.
	Next      domain.Sequence
	Increment int64
	Before    domain.Sequence
	Spent     map[domain.Sequence]bool // numbers that have come, and ended while parked
}

// Groups lists groups by flow and name.
func (v *Views) Groups(ctx context.Context, filter GroupFilter, paging Paging) (Page[Group], error) {
	afterFlow, afterName, err := paging.afterGroup()
	if err != nil {
		return Page[Group]{}, err
	}
	position, orders, err := v.orders(ctx)
	if err != nil {
		return Page[Group]{}, fmt.Errorf("list groups: %w", err)
	}
	var c conditions
	c.add("(flow, name) > (" + c.parameter(afterFlow) + ", " + c.parameter(afterName) + ")")
	c.equal("flow", filter.Flow)
	c.equal("name", filter.Group)
	c.equal("state", string(filter.State))
	if filter.State != "" && filter.State != domain.StateIdle {
		c.add("NOT at_rest")
	}
	sql := `SELECT flow, name, state, pending, coalesce(blocked_by, 0), coalesce(before, ''), record FROM millrace.groups` +
		c.where() + ` ORDER BY flow, name LIMIT ` + c.parameter(paging.Limit+1)
	groups, err := pgx.CollectRows(c.query(ctx, v.pool, sql), func(row pgx.CollectableRow) (Group, error) {
		var (
			g      Group
			before domain.Sequence
			record domain.GroupRecord
		)
		err := row.Scan(&g.Flow, &g.Name, &g.State, &g.Pending, &g.BlockedBy, &before, &record)
		if order := orders[g.Flow]; order.Mode == domain.OrderSequence {
			g.Next, g.Increment, g.Before, g.Spent = record.Awaited(order), order.Increment, before, record.Spent
		}
		return g, err
	})
	if err != nil {
		return Page[Group]{}, fmt.Errorf("list groups: %w", err)
	}
	return PageOf(groups, position, paging.Limit, func(g Group) string { return groupCursor(g.Flow, g.Name) }), nil
}

// orders reads the view's position, and each flow's latest order.
func (v *Views) orders(ctx context.Context) (domain.Position, map[string]domain.Order, error) {
	position, err := v.position(ctx)
	if err != nil {
		return 0, nil, err
	}
	plans, err := scanPlans(ctx, v.pool, `SELECT DISTINCT ON (flow) flow, version, plan FROM millrace.plans ORDER BY flow DESC, version DESC`)
	orders := map[string]domain.Order{}
	for key, plan := range plans {
		orders[key.Flow] = plan.Order
	}
	return position, orders, err
}

// Missing lists up to limit of the numbers that the group is waiting for.
func (g Group) Missing(limit int) []domain.Sequence {
	var missing []domain.Sequence
	for next := g.Next; g.Before.IsInteger() && next.Compare(g.Before) < 0 && len(missing) < limit; next = next.Plus(g.Increment) {
		if !g.Spent[next] {
			missing = append(missing, next)
		}
	}
	return missing
}
