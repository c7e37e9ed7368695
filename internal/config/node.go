package config

import "slices"

// position is a place in a configuration file.
type position struct {
	file string
	line int
}

type nodeKind int

const (
	kindBlank nodeKind = iota // a key with nothing after it
	kindNull                  // null or ~, written out
	kindScalar
	kindList
	kindMap
)

// node is a parsed value, with anchors resolved. Scalars keep their text, so 007 and 1.10 stay as they were typed.
// Aliases share nodes, so a node is never changed once built.
type node struct {
	kind    nodeKind
	text    string
	entries []entry // of a list or a map
}

// entry is an item of a list, or a key of a map with its value.
type entry struct {
	key   string
	at    position
	value *node
}

func (n *node) index(key string) int {
	return slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key })
}

// override lays a later file's value over an earlier one's. Maps merge key by key, and anything else is replaced.
// A blank changes nothing, so that commenting out the contents of a section does not erase the earlier file's.
func override(base, later entry) entry {
	if later.value.kind == kindBlank {
		return base
	}
	if base.value.kind != kindMap || later.value.kind != kindMap {
		return later
	}
	merged := &node{kind: kindMap, entries: slices.Clone(base.value.entries)}
	for _, e := range later.value.entries {
		if i := merged.index(e.key); i >= 0 {
			merged.entries[i] = override(merged.entries[i], e)
		} else {
			merged.entries = append(merged.entries, e)
		}
	}
	return entry{key: base.key, at: base.at, value: merged}
}
