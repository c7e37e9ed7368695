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

func (f GroupFilter) conditions(after domain.GroupKey) *conditions {
	c := new(conditions)
	c.add("(flow, name) > (" + c.parameter(after.Flow) + ", " + c.parameter(after.Name) + ")")
	c.equal("flow", f.Flow)
	c.equal("name", f.Group)
	c.equal("state", string(f.State))
	return c
}

// groupRow is a group as it is stored, now or in the past.
type groupRow struct {
	key domain.GroupKey
	groupLine
	spentValues map[domain.Sequence]bool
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
	find := v.presentGroups
	if v.asOf != nil {
		find = v.pastGroups
	}
	rows, err := find(ctx, filter, domain.GroupKey{Flow: afterFlow, Name: afterName}, paging.Limit+1)
	if err != nil {
		return Page[Group]{}, fmt.Errorf("list groups: %w", err)
	}
	groups := make([]Group, len(rows))
	for i, row := range rows {
		g := Group{Flow: row.key.Flow, Name: row.key.Name, State: row.state, Pending: row.pending, BlockedBy: row.blockedBy}
		if order := orders[g.Flow]; order.Mode == domain.OrderSequence {
			record := domain.GroupRecord{Next: row.next}
			g.Next, g.Increment, g.Before, g.Spent = record.Awaited(order), order.Increment, row.before, row.spentValues
		}
		groups[i] = g
	}
	return PageOf(groups, position, paging.Limit, func(g Group) string { return groupCursor(g.Flow, g.Name) }), nil
}

func (v *Views) presentGroups(ctx context.Context, filter GroupFilter, after domain.GroupKey, limit int) ([]groupRow, error) {
	c := filter.conditions(after)
	if filter.State != "" && filter.State != domain.StateIdle {
		c.add("NOT at_rest")
	}
	sql := `SELECT flow, name, state, pending, coalesce(blocked_by, 0), coalesce(before, ''), record FROM millrace.groups` +
		c.where() + ` ORDER BY flow, name LIMIT ` + c.parameter(limit)
	return collect(ctx, v.pool, c, sql, func(row pgx.CollectableRow) (g groupRow, err error) {
		var record domain.GroupRecord
		err = row.Scan(&g.key.Flow, &g.key.Name, &g.state, &g.pending, &g.blockedBy, &g.before, &record)
		g.next, g.spentValues = record.Next, record.Spent
		return g, err
	})
}

// orders reads the view's position, and each flow's order there.
func (v *Views) orders(ctx context.Context) (domain.Position, map[string]domain.Order, error) {
	position, err := v.position(ctx)
	if err != nil {
		return 0, nil, err
	}
	plans, err := scanPlans(ctx, v.pool, `SELECT DISTINCT ON (flow) flow, version, plan FROM millrace.plans WHERE version <= $1 ORDER BY flow DESC, version DESC`, position)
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
