package config

import (
	"maps"
	"slices"
	"strings"
)

// BackendKind says what a backend speaks.
type BackendKind string

// KindHTTP is the default kind.
const KindHTTP BackendKind = "http"

// KindSettings are what only backends of one kind have.
type KindSettings interface {
	// describe adds them to the public view, with secrets hidden.
	describe(o object)
}

// backendKind is all that the configuration knows of a kind. Each has a file of its own.
type backendKind struct {
	name BackendKind

	// shares lists the keys of an HTTP backend that it has too, such as tls, and keys describes those that it adds.
	shares []string
	keys   func(values) keys
	// decode reads url, the shared keys and its own.
	decode func(b *Backend, f field)

	// verb stands where an HTTP call shows its method.
	verb string
	// sharesInCalls lists the keys of an HTTP call that its calls have too, such as body, and callKeys those that they add.
	sharesInCalls []string
	callKeys      []callKey
	// textBody sends a body that is a string as the text itself, not as JSON.
	textBody bool
	// checkCall, if set, tests a call's keys against each other and the backend.
	checkCall func(f field, call *Call, backend *Backend)
	// takesEvents means that a request with only a body is enough, so a subscription may name such a backend.
	takesEvents bool
}

func backendKinds() []backendKind {
	return []backendKind{
		httpKind(),
		mailKind(),
		sqlKind(),
		kafkaKind(),
		natsKind(),
		folderKind(),
		sftpKind(),
		lookupsKind(),
	}
}

func kindNamed(name BackendKind) backendKind {
	kinds := backendKinds()
	return kinds[max(0, slices.IndexFunc(kinds, func(k backendKind) bool { return k.name == name }))]
}

func kindNames() (names []BackendKind) {
	for _, kind := range backendKinds() {
		names = append(names, kind.name)
	}
	return names
}

func (k backendKind) backendKeys() []string {
	if k.keys == nil {
		return k.shares
	}
	return slices.Concat(k.shares, slices.Sorted(maps.Keys(k.keys(outsideFlows))))
}

// keysOfKinds lists, once each, the keys that any kind has.
func keysOfKinds(of func(backendKind) []string) (all []string) {
	for _, kind := range backendKinds() {
		for _, key := range of(kind) {
			if !slices.Contains(all, key) {
				all = append(all, key)
			}
		}
	}
	return all
}

// refuseOthersKeys reports the keys of f that only other kinds have.
func (k backendKind) refuseOthersKeys(f field, of func(backendKind) []string) {
	fix := "remove it, or check the backend's kind"
	if own := of(k); len(own) > 0 {
		fix += "; this kind has " + strings.Join(own, ", ")
	}
	for _, key := range keysOfKinds(of) {
		if f.get(key).set() && !slices.Contains(of(k), key) {
			f.get(key).failOnce("does not apply to a backend of kind "+string(k.name), fix)
		}
	}
}

func (b *Backend) decodeKind(f field) {
	if b.Kind = oneOf(f.get("kind"), KindHTTP, kindNames()...); f.faulty[f.get("kind").path] {
		b.Kind = "" // unknown, so nothing is held against its other keys or its steps
		return
	}
	kind := kindNamed(b.Kind)
	kind.refuseOthersKeys(f, backendKind.backendKeys)
	kind.decode(b, f)
}

// addSchemas adds a kind's keys. One that several kinds have is described for each.
func addSchemas(all keys, kind BackendKind, own keys) {
	for key, s := range own {
		s.Description = string(kind) + ": " + s.Description
		if known := all[key]; known != nil {
			known.Description += " " + s.Description
		} else {
			all[key] = s
		}
	}
}

func withKindKeys(v values, common keys) keys {
	var words []string
	for _, kind := range backendKinds() {
		if words = append(words, string(kind.name)); kind.keys != nil {
			addSchemas(common, kind.name, kind.keys(v))
		}
	}
	common["kind"] = v.word("What it speaks. Default: http.", words...)
	return common
}
