package projections

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// pastGroups finds groups as they stood at the last mark before a position, with the journal since then laid over them.
func (v *Views) pastGroups(ctx context.Context, filter GroupFilter, after domain.GroupKey, limit int) ([]groupRow, error) {
	position, mark := *v.asOf, markBefore(*v.asOf)
	changed, err := live.groupsChanged(ctx, v.pool, mark, position)
	if err != nil {
		return nil, err
	}
	var (
		found    []groupRow
		last     *domain.GroupKey // once a page is full: no group after this one can be on it
		left     int              // groups that are no longer in the state asked for
		overlaid = map[domain.GroupKey]bool{}
	)
	trim := func() {
		slices.SortFunc(found, func(a, b groupRow) int { return byName(a.key, b.key) })
		found = found[:min(len(found), limit)]
	}
	for _, g := range changed {
		key := domain.GroupKey{Flow: g.flow, Name: g.name}
		if byName(key, after) <= 0 || cmp.Or(filter.Flow, g.flow) != g.flow || cmp.Or(filter.Group, g.name) != g.name {
			continue
		}
		if last != nil && byName(key, *last) > 0 {
			continue
		}
		overlaid[key] = true
		line, err := unpackLine(g.line)
		if err != nil {
			return nil, err
		}
		if cmp.Or(filter.State, line.state) != line.state {
			left++
		} else if found = append(found, groupRow{key: key, groupLine: line}); len(found) == 2*limit {
			trim()
			last = new(found[limit-1].key)
		}
	}
	// Each group that has left the state asked for may hide one row of the mark.
	marked, err := v.markedGroups(ctx, filter, after, mark, limit+left)
	if err != nil {
		return nil, err
	}
	found = append(found, slices.DeleteFunc(marked, func(g groupRow) bool { return overlaid[g.key] })...)
	trim()
	for i := range found {
		if found[i].spent > 0 {
			if found[i].spentValues, err = v.spentValues(ctx, found[i].key, position); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func byName(a, b domain.GroupKey) int {
	return cmp.Or(cmp.Compare(a.Flow, b.Flow), cmp.Compare(a.Name, b.Name))
}

// markedGroups takes the groups that matched at any mark so far, and keeps those whose latest line does.
func (v *Views) markedGroups(ctx context.Context, filter GroupFilter, after domain.GroupKey, mark domain.Position, limit int) ([]groupRow, error) {
	c := filter.conditions(after)
	byThen := "mark <= " + c.parameter(mark)
	c.add(byThen)
	sql := `
		SELECT flow, name, line FROM (SELECT DISTINCT flow, name FROM millrace.past_groups` + c.where() + ` ORDER BY flow, name) g
		CROSS JOIN LATERAL (
			SELECT mark, state, line FROM millrace.past_groups
			WHERE flow = g.flow AND name = g.name AND ` + byThen + ` ORDER BY mark DESC LIMIT 1) latest` +
		c.where() + ` ORDER BY flow, name LIMIT ` + c.parameter(limit)
	return collect(ctx, v.pool, c, sql, func(row pgx.CollectableRow) (g groupRow, err error) {
		var line []byte
		if err = row.Scan(&g.key.Flow, &g.key.Name, &line); err == nil {
			g.groupLine, err = unpackLine(line)
		}
		return g, err
	})
}

// spentValues reads the values spent since the group's last reset. Those that it has
// since forgotten do no harm: they are parked again, or below the one that it awaits.
func (v *Views) spentValues(ctx context.Context, key domain.GroupKey, position domain.Position) (map[domain.Sequence]bool, error) {
	rows, _ := v.pool.Query(ctx, `
		WITH own AS (SELECT position, value FROM millrace.past_spent WHERE flow = $1 AND name = $2 AND position <= $3)
		SELECT value FROM own WHERE position > (SELECT coalesce(max(position), 0) FROM own WHERE value IS NULL)`, key.Flow, key.Name, position)
	spent := map[domain.Sequence]bool{}
	var value domain.Sequence
	_, err := pgx.ForEachRow(rows, []any{&value}, func() error {
		spent[value] = true
		return nil
	})
	return spent, err
}
