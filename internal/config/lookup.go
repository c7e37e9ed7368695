package config

import (
	"fmt"
	"maps"
	"slices"

	"millrace/internal/expr"
	"millrace/internal/lookup"
)

// Lookup is a value map, from a file or else from a query.
type Lookup struct {
	Name           string
	File           string
	Backend, Query string
	lookup.Layout

	written string // File as the configuration has it, which is the same on every node
}

// KindLookups is the hub's own cache of lookups: a call refreshes them.
const KindLookups BackendKind = "lookups"

func decodeLookups(f field, backends map[string]*Backend) map[string]*Lookup {
	lookups := map[string]*Lookup{}
	for _, each := range f.named() {
		each.section("file", "backend", "query", "key", "value", "csv")
		l := &Lookup{Name: each.key, Layout: lookup.Layout{
			Key: each.get("key").textOr(""), Value: each.get("value").textOr(""), CSV: decodeCSV(each.get("csv"), &Flow{}),
		}}
		l.CSV.KeepTotals = true
		if lookups[l.Name] = l; each.get("file").set() {
			l.decodeFile(each)
		} else {
			l.decodeQuery(each, backends)
		}
	}
	return lookups
}

func (l *Lookup) decodeFile(f field) {
	for _, key := range []string{"backend", "query"} {
		f.get(key).forbidden("does not go with file", "keep file, or else backend and query")
	}
	file, ok := f.get("file"), false
	if l.written, ok = file.text(); !ok {
		return
	}
	l.File = file.beside(l.written)
	if _, err := l.ReadFile(l.File); err != nil {
		file.fail(fmt.Sprintf("cannot read %s: %v", file.quoted(), err), "correct the file, or its path, which is relative to this file; or key and value")
	}
}

func (l *Lookup) decodeQuery(f field, backends map[string]*Backend) {
	l.Query = f.get("query").required("add a query and its backend, or else a file").textOr("")
	if !f.get("query").set() {
		return
	}
	backend := f.get("backend").required("name the database, a backend of kind sql")
	l.Backend = backend.textOr("")
	checkKnown(backend, "backend", l.Backend, backends)
	if known := backends[l.Backend]; known != nil && known.Kind != "" && known.Kind != KindSQL {
		backend.fail("is of kind "+string(known.Kind)+", which runs no query", "name a backend of kind sql")
	}
	f.get("key").required("name the column that holds the keys")
	if _, names := BindNames(l.Query, nil); len(names) > 0 {
		f.get("query").fail("has a parameter", "select the whole map, which is kept in memory")
	}
	f.get("csv").forbidden("does not go with query", "remove it")
}

// noteLookups takes note of the lookups that an expression of a flow reads.
func (f field) noteLookups(names []string) {
	f.lookupsRead += len(names)
	for _, name := range names {
		if !f.fromLog() && f.lookups[name] == nil {
			f.failOnce(fmt.Sprintf("there is no lookup named %q", name), suggest(name, slices.Sorted(maps.Keys(f.lookups))))
		}
	}
}

// refuseLookups is for expressions that are evaluated after a call, when a lookup could be neither awaited nor recorded.
func (f field) refuseLookups(expression *expr.Expr) {
	if len(expression.Lookups()) > 0 {
		f.failOnce("cannot use lookup", "lookups are for a step's request, when and backend")
	}
}

func describeLookups(lookups map[string]*Lookup) object {
	all := object{}
	for name, l := range lookups {
		o := object{}
		for key, text := range map[string]string{"file": l.written, "backend": l.Backend, "query": l.Query, "key": l.Key, "value": l.Value} {
			o.putIf(text != "", key, text)
		}
		csv := describeCSV(l.CSV)
		o.putIf(len(csv) > 0, "csv", csv)
		all[name] = o
	}
	return all
}

func lookupsSchema() *schema {
	return namedSchema(`Value maps, which steps read as lookup("name"; key).`, sectionSchema("A lookup.", keys{
		"file":    textSchema("A CSV file, or a .json file with an object or an array of rows."),
		"backend": textSchema("Instead of file: the backend of kind sql that runs the query."),
		"query":   textSchema("Selects all the rows."),
		"key":     textSchema("Required for rows. The column that holds the keys."),
		"value":   textSchema("The column that holds the values. Default: the whole row."),
		"csv":     csvSchema(),
	}))
}

func lookupsKind() backendKind {
	return backendKind{
		name: KindLookups, verb: "REFRESH",
		decode: func(b *Backend, f field) {
			b.URL = NewSecret("the hub itself")
			f.get("url").forbidden("does not apply to a backend of kind lookups", "remove it")
		},
		callKeys: []callKey{{name: "lookups", form: FormTexts, about: "The lookups to refresh. Default: all."}},
		checkCall: func(f field, _ *Call, _ *Backend) {
			for _, item := range f.get("lookups").items() {
				checkKnown(item, "lookup", item.textOr(""), f.lookups)
			}
		},
	}
}
