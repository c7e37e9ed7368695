package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

const nullFix = "check the field's name, or supply a default, as in (.amount // 0)"

var numericText = regexp.MustCompile(`^[+-]?[0-9]+(\.[0-9]+)?$`)

func binary(operate func(m *machine, left, right value) value) native {
	return func(m *machine, _ value, args []value) value { return operate(m, args[0], args[1]) }
}

func describe(v value) string {
	if v == nil {
		return "null"
	}
	return gojq.TypeOf(v) + " " + gojq.Preview(v)
}

func both[T any](left, right value) (T, T, bool) {
	l, leftIs := left.(T)
	r, rightIs := right.(T)
	return l, r, leftIs && rightIs
}

func smallIntegers(left, right value) (int, int, bool) {
	l, leftIs := smallInteger(left)
	r, rightIs := smallInteger(right)
	return l, r, leftIs && rightIs
}

func isContainer(v value) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

func mismatch(operator string, left, right value) error {
	cause, fix := "wrong types", "convert text with tonumber, or a number with tostring"
	if left == nil || right == nil {
		cause, fix = "arithmetic on null", nullFix
	}
	return fmt.Errorf("%s in %s %s %s; %s", cause, describe(left), operator, describe(right), fix)
}

func (m *machine) arithmetic(operator string, operation decimalOperation, left, right value) value {
	if !isNumber(left) || !isNumber(right) {
		return mismatch(operator, left, right)
	}
	return m.compute(operation, left, right)
}

func joinsNumbers(left, right string) error {
	return fmt.Errorf(`%s + %s would join two numbers as text; add them with tonumber, or join them with "\(.a)\(.b)"`,
		gojq.Preview(left), gojq.Preview(right))
}

func (m *machine) add(left, right value) value {
	if l, r, ok := smallIntegers(left, right); ok {
		return l + r
	}
	if l, r, ok := both[string](left, right); ok {
		if numericText.MatchString(r) && numericText.MatchString(l) {
			return joinsNumbers(l, r)
		}
		m.allocate(len(l) + len(r))
		return l + r
	}
	if l, r, ok := both[[]any](left, right); ok {
		m.allocate(copyBytes(left) + copyBytes(right))
		return append(append(make([]any, 0, len(l)+len(r)), l...), r...)
	}
	if l, r, ok := both[map[string]any](left, right); ok {
		m.allocate(copyBytes(left) + copyBytes(right))
		merged := maps.Clone(l)
		maps.Copy(merged, r)
		return merged
	}
	// Extending an array or object that is not there yet is not arithmetic.
	switch {
	case left == nil && isContainer(right):
		return right
	case right == nil && isContainer(left):
		return left
	}
	return m.arithmetic("+", exact.Add, left, right)
}

func (m *machine) subtract(left, right value) value {
	if l, r, ok := smallIntegers(left, right); ok {
		return l - r
	}
	if l, r, ok := both[[]any](left, right); ok {
		m.allocate(copyBytes(left) + copyBytes(right))
		unwanted := slices.SortedFunc(slices.Values(r), m.order)
		return slices.DeleteFunc(slices.Clone(l), func(element value) bool {
			_, found := slices.BinarySearchFunc(unwanted, element, m.order)
			return found
		})
	}
	return m.arithmetic("-", exact.Sub, left, right)
}

func (m *machine) multiply(left, right value) value {
	if l, r, ok := smallIntegers(left, right); ok {
		return l * r
	}
	if l, r, ok := both[map[string]any](left, right); ok {
		return m.mergeDeeply(l, r, 0)
	}
	if text, ok := left.(string); ok && isNumber(right) {
		return m.repeat(text, right)
	}
	if text, ok := right.(string); ok && isNumber(left) {
		return m.repeat(text, left)
	}
	return m.arithmetic("*", exact.Mul, left, right)
}

func (m *machine) repeat(text string, times value) value {
	if numericText.MatchString(text) {
		return fmt.Errorf("%s * %s would repeat a number as text; convert it with tonumber", gojq.Preview(text), gojq.Preview(times))
	}
	count, ok := m.integer(times)
	if !ok {
		return fmt.Errorf("text cannot be repeated %s times; use a small whole number, or convert the text with tonumber", gojq.Preview(times))
	}
	if count < 0 {
		return nil
	}
	m.allocate(len(text) * count)
	return strings.Repeat(text, count)
}

func (m *machine) mergeDeeply(left, right map[string]any, depth int) map[string]any {
	m.descend(depth)
	m.allocate(copyBytes(left) + copyBytes(right))
	merged := maps.Clone(left)
	for key, member := range right {
		if l, r, ok := both[map[string]any](left[key], member); ok {
			member = m.mergeDeeply(l, r, depth+1)
		}
		merged[key] = member
	}
	return merged
}

func (m *machine) divide(left, right value) value {
	text, separator, ok := both[string](left, right)
	if !ok {
		return m.arithmetic("/", quotient, left, right)
	}
	if numericText.MatchString(text) && numericText.MatchString(separator) {
		return fmt.Errorf("%s / %s would split a number as text; convert both with tonumber", gojq.Preview(text), gojq.Preview(separator))
	}
	return splitText(m, text, []value{separator})
}

func (m *machine) remainder(left, right value) value {
	if l, r, ok := smallIntegers(left, right); ok && r != 0 {
		return l % r
	}
	return m.arithmetic("%", modulo, left, right)
}
