package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// bytesPerStep is how much text can be compared or searched in the time of one instruction.
const bytesPerStep = 128

func sortedKeys[V any](members map[string]V) []string { return slices.Sorted(maps.Keys(members)) }

func (m *machine) order(left, right value) int { return m.compare(left, right, 0) }

// compare is jq's total order, with numbers compared exactly.
func (m *machine) compare(left, right value, depth int) int {
	m.descend(depth)
	if isNumber(left) && isNumber(right) {
		if l, ok := billionths(left); ok {
			if r, ok := billionths(right); ok {
				return cmp.Compare(l, r)
			}
		}
		return m.decimal(left).Cmp(m.decimal(right))
	}
	if l, r, ok := both[string](left, right); ok {
		m.work(min(len(l), len(r)) / bytesPerStep)
		return strings.Compare(l, r)
	}
	if l, r, ok := both[[]any](left, right); ok {
		return slices.CompareFunc(l, r, func(a, b value) int { return m.compare(a, b, depth+1) })
	}
	if l, r, ok := both[map[string]any](left, right); ok {
		m.work(4 * (len(l) + len(r)))
		keys := sortedKeys(l)
		order := slices.Compare(keys, sortedKeys(r))
		for i := 0; order == 0 && i < len(keys); i++ {
			order = m.compare(l[keys[i]], r[keys[i]], depth+1)
		}
		return order
	}
	return gojq.Compare(left, right) // null, booleans, or different types
}

func equality(wanted bool) native {
	return binary(func(m *machine, left, right value) value { return (m.order(left, right) == 0) == wanted })
}

// ordering returns the operator that holds when compare gives from lowest to highest.
func ordering(operator string, lowest, highest int) native {
	return binary(func(m *machine, left, right value) value {
		if gojq.TypeOf(left) != gojq.TypeOf(right) {
			fix := "convert text with tonumber, or a number with tostring"
			if left == nil || right == nil {
				fix = nullFix
			}
			return fmt.Errorf("%s %s %s compares different types; %s", describe(left), operator, describe(right), fix)
		}
		order := m.order(left, right)
		return lowest <= order && order <= highest
	})
}

// keyedElement is an array's element with what it is ordered by.
type keyedElement struct{ element, key value }

func (m *machine) byKey(a, b keyedElement) int { return m.order(a.key, b.key) }

// keyed returns a function of an array whose argument holds a key for each element.
func keyed(name string, apply func(*machine, []keyedElement) value) native {
	return func(m *machine, v value, args []value) value {
		elements, keys, ok := both[[]any](v, args[0])
		if !ok {
			return needs(name, "an array", v)
		}
		m.allocate(3 * copyBytes(v))
		pairs := make([]keyedElement, len(elements))
		for i := range pairs {
			pairs[i] = keyedElement{elements[i], keys[i]}
		}
		return apply(m, pairs)
	}
}

func sortByKeys(m *machine, pairs []keyedElement) value {
	slices.SortStableFunc(pairs, m.byKey)
	sorted := make([]any, len(pairs))
	for i, pair := range pairs {
		sorted[i] = pair.element
	}
	return sorted
}

func groupByKeys(m *machine, pairs []keyedElement) value {
	sorted := sortByKeys(m, pairs).([]any)
	groups, start := []any{}, 0
	for end := 1; end <= len(pairs); end++ {
		if end == len(pairs) || m.byKey(pairs[start], pairs[end]) != 0 {
			groups, start = append(groups, sorted[start:end:end]), end
		}
	}
	return groups
}

func minByKeys(m *machine, pairs []keyedElement) value {
	if len(pairs) == 0 {
		return nil
	}
	return slices.MinFunc(pairs, m.byKey).element
}

func maxByKeys(m *machine, pairs []keyedElement) value {
	if len(pairs) == 0 {
		return nil
	}
	slices.Reverse(pairs) // of equal keys, jq takes the last
	return slices.MaxFunc(pairs, m.byKey).element
}
