package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"millrace/internal/document"
)

func needs(function, wanted string, got value) error {
	return fmt.Errorf("%s needs %s, not %s; check the path", function, wanted, describe(got))
}

// valuesOf returns what .[] gives.
func (m *machine) valuesOf(v value) ([]any, bool) {
	elements, ok := v.([]any)
	if members, isObject := v.(map[string]any); isObject {
		for _, key := range sortedKeys(members) {
			elements = append(elements, members[key])
		}
		ok = true
	}
	m.work(len(elements))
	return elements, ok
}

// addAll is + over all elements, in time that grows only with the size of the sum.
func addAll(m *machine, v value, _ []value) value {
	elements, ok := m.valuesOf(v)
	if !ok {
		return needs("add", "an array", v)
	}
	if len(elements) == 0 {
		return nil
	}
	if !slices.ContainsFunc(elements, func(element value) bool { _, ok := element.(string); return !ok }) {
		if len(elements) > 1 && !slices.ContainsFunc(elements, func(element value) bool { return !numericText.MatchString(element.(string)) }) {
			return fmt.Errorf(`add would join numbers such as %s as text; write map(tonumber) | add, or join("")`, gojq.Preview(elements[0]))
		}
		return join(m, elements, []value{""})
	}
	sum, owned := elements[0], false
	for _, element := range elements[1:] {
		if total, more, ok := both[[]any](sum, element); ok && owned {
			m.allocate(2 * copyBytes(element))
			sum = append(total, more...)
		} else if total, more, ok := both[map[string]any](sum, element); ok && owned {
			m.allocate(len(more) * memberBytes)
			maps.Copy(total, more)
		} else {
			owned = owned || sum != nil && element != nil // only then does + make a new value
			sum = m.add(sum, element)
		}
		if _, failed := sum.(error); failed {
			break
		}
	}
	return sum
}

func join(m *machine, v value, args []value) value {
	elements, ok := m.valuesOf(v)
	if !ok {
		return needs("join", "an array", v)
	}
	separator, ok := args[0].(string)
	if !ok {
		return needs("join", "a string as its separator", args[0])
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		if isContainer(element) {
			return needs("join", "strings or numbers", element)
		}
		if texts[i], ok = element.(string); !ok {
			texts[i] = scalarOf(element).Text
		}
		m.allocate(len(texts[i]) + len(separator))
	}
	return strings.Join(texts, separator)
}

func splitText(m *machine, v value, args []value) value {
	text, separator, ok := both[string](v, args[0])
	if !ok {
		return fmt.Errorf("split needs two strings, not %s and %s; check the path", describe(v), describe(args[0]))
	}
	m.work(len(text) / bytesPerStep)
	pieces := []any{}
	if text == "" {
		return pieces
	}
	for piece := range strings.SplitSeq(text, separator) {
		m.allocate(3 * elementBytes)
		pieces = append(pieces, piece)
	}
	return pieces
}

func fromJSON(m *machine, v value, _ []value) value {
	text, ok := v.(string)
	if !ok {
		return needs("fromjson", "a string", v)
	}
	m.allocate(len(text) * elementBytes)
	parsed, err := document.ParseJSON([]byte(text), 1)
	if err == nil {
		v, err = parsed.Value()
	}
	if err != nil {
		return fmt.Errorf("fromjson: %w", err)
	}
	return v
}

func contains(m *machine, v value, args []value) value {
	if gojq.TypeOf(v) != gojq.TypeOf(args[0]) {
		return fmt.Errorf("%s cannot contain %s; give contains a value of the same type", describe(v), describe(args[0]))
	}
	return m.contains(v, args[0], 0)
}

func (m *machine) contains(outer, inner value, depth int) bool {
	m.descend(depth)
	if text, part, ok := both[string](outer, inner); ok {
		m.work(len(text) / bytesPerStep)
		return strings.Contains(text, part)
	}
	if elements, wanted, ok := both[[]any](outer, inner); ok {
		return !slices.ContainsFunc(wanted, func(part value) bool {
			return !slices.ContainsFunc(elements, func(element value) bool { return m.contains(element, part, depth+1) })
		})
	}
	if members, wanted, ok := both[map[string]any](outer, inner); ok {
		return !slices.ContainsFunc(sortedKeys(wanted), func(key string) bool {
			member, found := members[key]
			return !found || !m.contains(member, wanted[key], depth+1)
		})
	}
	return m.compare(outer, inner, depth) == 0
}

// positions finds every place where an array holds an element or a run of them, or a string holds text.
func positions(m *machine, v value, args []value) value {
	if v == nil {
		return nil
	}
	if text, part, ok := both[string](v, args[0]); ok {
		return m.positionsInText(text, part)
	}
	elements, ok := v.([]any)
	if !ok {
		return fmt.Errorf("cannot look for %s in %s; look in an array, or for a string in a string", describe(args[0]), describe(v))
	}
	run, ok := args[0].([]any)
	if !ok {
		run = []any{args[0]}
	}
	found := []any{}
	for i := 0; len(run) > 0 && i+len(run) <= len(elements); i++ {
		if slices.CompareFunc(elements[i:i+len(run)], run, m.order) == 0 {
			m.allocate(2 * elementBytes)
			found = append(found, i)
		}
	}
	return found
}

func (m *machine) positionsInText(text, part string) []any {
	m.work(len(text) / bytesPerStep)
	found := []any{}
	for position := 0; part != ""; position++ {
		at := strings.Index(text, part)
		if at < 0 {
			break
		}
		m.work(1 + len(part)/bytesPerStep)
		m.allocate(2 * elementBytes)
		position += utf8.RuneCountInString(text[:at])
		found = append(found, position)
		_, width := utf8.DecodeRuneInString(text[at:])
		text = text[at+width:]
	}
	return found
}

func search(m *machine, v value, args []value) value {
	elements, ok := v.([]any)
	if !ok {
		return needs("bsearch", "a sorted array", v)
	}
	at, found := slices.BinarySearchFunc(elements, args[0], m.order)
	if !found {
		return -1 - at
	}
	return at
}
