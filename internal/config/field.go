package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// field is a place in the configuration, set or not, from which values are read and about which mistakes are reported.
// Reading never stops at a mistake: it reports it and gives the default.
type field struct {
	*decoder
	key      string
	path     string
	at       position // of the key; of the parent, if the key is absent
	node     *node    // nil if absent
	recorded bool     // inside flows, where nothing is substituted
}

// set reports whether the key is there. Null counts as absent, which lets a later file take a key away.
func (f field) set() bool { return f.node != nil && f.node.kind != kindNull }

// fail reports a mistake here.
func (f field) fail(problem, fix string) {
	f.faulty[f.path] = true
	f.report(f.at, f.path, problem, fix)
}

// failOnce reports a mistake unless this key has one already, of which it would be a mere consequence.
func (f field) failOnce(problem, fix string) {
	if !f.faulty[f.path] {
		f.fail(problem, fix)
	}
}

// required reports a mistake if the key is absent.
func (f field) required(fix string) field {
	if !f.set() {
		f.failOnce("is missing", fix)
	}
	return f
}

// forbidden reports a mistake if the key is there.
func (f field) forbidden(problem, fix string) {
	if f.set() {
		f.fail(problem, fix)
	}
}

// beside resolves a path, which if relative starts at the file that the field is written in.
func (f field) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.at.file), path)
}

func (f field) child(e entry) field {
	path := strings.TrimPrefix(f.path+"."+e.key, ".")
	return field{decoder: f.decoder, key: e.key, path: path, at: e.at, node: e.value, recorded: f.recorded}
}

// get returns a key of a map.
func (f field) get(key string) field {
	if f.set() && f.node.kind == kindMap {
		if i := f.node.index(key); i >= 0 {
			return f.child(f.node.entries[i])
		}
	}
	return f.child(entry{key: key, at: f.at})
}

// is reports whether the field holds the kind. Holding another is a mistake.
func (f field) is(kind nodeKind, problem, fix string) bool {
	if !f.set() || f.node.kind == kindBlank {
		return false
	}
	if f.node.kind != kind {
		f.failOnce(problem, fix)
	}
	return f.node.kind == kind
}

// pairs returns the keys of a map that are set, in the order written.
func (f field) pairs() []field {
	if !f.is(kindMap, "must be a map", "write key: value pairs, indented below it or inside { }") {
		return nil
	}
	var pairs []field
	for _, e := range f.node.entries {
		if pair := f.child(e); pair.set() {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// items returns the items of a list.
func (f field) items() []field {
	if !f.is(kindList, "must be a list", "write [a, b], or start each item on its own line with a dash") {
		return nil
	}
	items := make([]field, len(f.node.entries))
	for i, e := range f.node.entries {
		items[i] = f.child(e)
		items[i].path = fmt.Sprintf("%s[%d]", f.path, i)
	}
	return items
}

// section checks that the field, if set, is a map with none but the known keys.
func (f field) section(known ...string) field {
	for _, pair := range f.pairs() {
		if slices.Contains(known, pair.key) {
			continue
		}
		near, found := nearest(pair.key, known)
		if !found && pair.node.kind == kindBlank {
			// Not quoted: a comma inside { } turns the rest of a password into such a key.
			f.report(pair.at, f.path, "has an unknown key with no value",
				"put a space after each colon, and quotes round a value with a comma; "+choices(known))
			continue
		}
		f.report(pair.at, f.path, fmt.Sprintf("unknown key %q", pair.key), suggest(pair.key, known))
		if found && !f.get(near).set() {
			f.faulty[f.get(near).path] = true
		}
	}
	if f.set() && f.node.kind != kindMap && f.node.kind != kindBlank {
		for _, key := range known {
			f.faulty[f.get(key).path] = true
		}
	}
	return f
}

var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// checkName keeps names fit for URLs and metric labels.
func (f field) checkName(name string) {
	if !safeName.MatchString(name) {
		f.failOnce(fmt.Sprintf("%q cannot be a name", name),
			"use at most 64 unaccented letters, digits, '_', '-' and '.', starting with a letter or digit")
	}
}

// named returns the pairs of a map whose keys are names that the user chooses.
func (f field) named() []field {
	pairs := f.pairs()
	for _, pair := range pairs {
		pair.checkName(pair.key)
	}
	return pairs
}

// checkKnown reports a field that names a backend, pool or flow that is not defined.
func checkKnown[T any](f field, kind, name string, defined map[string]T) {
	if _, ok := defined[name]; !ok && f.set() {
		f.failOnce(fmt.Sprintf("there is no %s named %s", kind, f.quoted()), suggest(name, slices.Sorted(maps.Keys(defined))))
	}
}
