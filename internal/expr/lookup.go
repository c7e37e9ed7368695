package expr

import (
	"fmt"
	"slices"

	"github.com/itchyny/gojq"

	"millrace/domain"
	"millrace/internal/document"
)

// Lookups answers lookup("name"; key) with JSON text, or nil for a missing key.
// An error ends the evaluation, whatever try says, since it is no answer.
type Lookups interface {
	Find(name, key string) ([]byte, error)
}

var lookupFunction = signature{"lookup", 2}

// interruption is raised as a panic, so that jq's try cannot swallow it.
type interruption struct{ error }

// Lookups returns the names of the lookups that the expression reads. A nil expression reads none.
func (e *Expr) Lookups() []string {
	if e == nil {
		return nil
	}
	return slices.Clone(e.uses.lookups)
}

// Lookups returns the names of the lookups that the template reads.
func (t *Template) Lookups() (names []string) {
	for _, hole := range t.holes {
		names = append(names, hole.value.Lookups()...)
	}
	return names
}

func (r *rewriter) noteLookup(name *gojq.Query) {
	switch t := name.Term; {
	case r.scope != Step:
		r.refuse("lookup is available only in a step's request, when and backend")
	case t == nil || t.Type != gojq.TermTypeString || len(t.Str.Queries) > 0 || len(t.SuffixList) > 0:
		r.refuse(`the first argument of lookup must be fixed text, as in lookup("stores"; .store)`)
	default:
		r.uses.lookups = appendNew(r.uses.lookups, t.Str.Str)
	}
}

func lookUp(m *machine, _ value, args []value) value {
	name, key := args[0].(string), scalarOf(args[1])
	if key.Kind != String && key.Kind != Number {
		return fmt.Errorf("the key for lookup %q is %s, not text or a number; check the field's name", name, key.Kind)
	}
	if m.lookups == nil {
		panic(interruption{fmt.Errorf("lookup %q is not available here", name)})
	}
	m.work(len(key.Text))
	text, err := m.lookups.Find(name, key.Text)
	switch {
	case err != nil:
		panic(interruption{err})
	case text == nil:
		return fmt.Errorf(`lookup %q has no key %q; add it and refresh the lookup, or give a default with try ... catch`, name, abridge(key.Text, 100))
	}
	m.allocate(len(text))
	found, err := document.Stored(domain.JSONContent, text, nil).Value()
	if err != nil {
		return err
	}
	return found
}
