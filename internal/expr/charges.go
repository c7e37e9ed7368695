package expr

import "github.com/itchyny/gojq"

// These functions pass their input on unchanged. The rewriter puts them in front of the parts
// of gojq that can do much work or take much memory in a single instruction.

func chargeFixed(bytes int) native {
	return func(m *machine, v value, _ []value) value {
		m.allocate(bytes)
		return v
	}
}

func chargeCopies(copies int) native {
	return func(m *machine, v value, _ []value) value {
		m.allocate(copies * copyBytes(v))
		return v
	}
}

func chargeWhole(copies int) native {
	return func(m *machine, v value, _ []value) value {
		m.allocate(copies * m.weigh(v, 0))
		return v
	}
}

// deletionBill is the walk over a value that gojq makes once, however many paths an update
// deletes from it. Only library.jq ever holds one.
type deletionBill struct{ unpaid value }

func newDeletionBill(_ *machine, v value, _ []value) value { return &deletionBill{v} }

func payDeletionBill(m *machine, v value, _ []value) value {
	bill := v.(*deletionBill)
	m.weigh(bill.unpaid, 0)
	bill.unpaid = nil
	return v
}

// chargeUpdate pays for setting the paths in args[0]: each container on the way is copied
// once, and an array is padded up to the index that is set.
func chargeUpdate(m *machine, root value, args []value) value {
	paths, _ := args[0].([]any)
	var previous []any
	for done, path := range paths {
		path, _ := path.([]any)
		current, copied := root, done > 0
		for depth, key := range path {
			m.descend(depth)
			if !copied {
				m.allocate(copyBytes(current))
			}
			copied = copied && depth < len(previous) && m.compare(key, previous[depth], 0) == 0
			current = m.enter(current, key, done)
		}
		previous = path
	}
	return root
}

// enter returns a container's child. Earlier paths may each have appended one element.
func (m *machine) enter(container, key value, earlierPaths int) value {
	if name, ok := key.(string); ok {
		members, _ := container.(map[string]any)
		return members[name]
	}
	index, ok := gojq.ToInt(key)
	if !ok {
		return container // a slice of it
	}
	elements, _ := container.([]any)
	if index < 0 {
		index += len(elements)
	}
	if index >= len(elements) {
		m.allocate(max(0, min(index, 1<<30)-len(elements)-earlierPaths) * elementBytes)
	} else if index >= 0 {
		return elements[index]
	}
	return nil
}
