package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// ownName is what our functions are called in rewritten code. No expression can spell it,
// so none can shadow them.
func ownName(name string) string { return "%" + name }

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (r *rewriter) variable(name, step string, namesStep bool) {
	if _, ok := r.lookUp(signature{name, 0}); ok {
		return
	}
	switch offered := r.scope.variables(); {
	case slices.Contains(offered, name):
		r.uses.variables = appendNew(r.uses.variables, name)
	case name == "$ENV":
		r.refuse("$ENV is not available: %s", notRepeatable)
	case slices.Contains(Step.variables(), name):
		r.refuse("%s does not exist until the message is accepted; here, use %s", name, strings.Join(offered, " or "))
	default:
		r.refuse("there is no variable %s; use one of %s", name, strings.Join(offered, ", "))
	}
	if namesStep {
		r.uses.steps = appendNew(r.uses.steps, step)
	} else if name == stepsVariable {
		r.uses.allSteps = true
	}
}

// function returns what replaces a call, or nil to keep it.
func (r *rewriter) function(f *gojq.Func) *gojq.Query {
	r.queries(f.Args...)
	name := signature{f.Name, len(f.Args)}
	if defined, ok := r.lookUp(name); ok {
		if defined.open {
			return pipe(r.own("_recursing"), call(f.Name, f.Args...))
		}
		return nil
	}
	if original, ok := strings.CutPrefix(f.Name, "jq::"); ok && r.inLibrary {
		return call(original, f.Args...)
	}
	if name == lookupFunction {
		r.noteLookup(f.Args[0])
	}
	if isOwn(name) && (r.inLibrary || !strings.HasPrefix(f.Name, "_")) {
		return r.own(f.Name, f.Args...)
	}
	charge, ok := borrowed[name]
	if !ok {
		r.refuse("%s", refusal(name))
	}
	if charge == "" {
		return nil
	}
	return pipe(r.own(charge), call(f.Name, f.Args...))
}

// own returns a call of one of our functions, and sees that it will be defined.
func (r *rewriter) own(name string, args ...*gojq.Query) *gojq.Query {
	wanted := signature{name, len(args)}
	if _, ok := natives[wanted]; ok {
		r.uses.natives = appendNew(r.uses.natives, wanted)
	} else if source, ok := library()[wanted]; ok {
		r.include(wanted, source)
	}
	return call(ownName(name), args...)
}

// include adds a library function to the expression, after those that it calls.
func (r *rewriter) include(name signature, source string) {
	if slices.ContainsFunc(r.library, func(d *gojq.FuncDef) bool { return d.Name == ownName(name.name) && len(d.Args) == name.arity }) {
		return
	}
	definition := mustParse(source).FuncDefs[0]
	definition.Name = ownName(name.name)
	bound, inLibrary := r.bound, r.inLibrary
	r.bound, r.inLibrary = nil, true
	r.define(definition)
	r.bound, r.inLibrary = bound, inLibrary
	r.library = append(r.library, definition)
}

// number keeps a literal's digits. gojq would read all but integers as floats.
func (r *rewriter) number(literal string) *gojq.Query {
	if _, err := strconv.Atoi(literal); err == nil {
		return nil
	}
	number, err := readNumber(literal)
	if err != nil {
		r.refuse("%w", err)
	}
	return r.own("_number", &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: string(number)}}})
}

var formats = []string{"@text", "@json", "@html", "@uri", "@urid", "@csv", "@tsv", "@sh", "@base64", "@base64d"}

// format rewrites a string, a format such as @csv, or a string with a format.
func (r *rewriter) format(t *gojq.Term) *gojq.Query {
	if t.Format != "" && !slices.Contains(formats, t.Format) {
		r.refuse(`there is no format %s; use one of %s, or write ."%[1]s" for an XML attribute`, t.Format, strings.Join(formats, ", "))
	}
	if t.Str == nil {
		return pipe(r.own("_printing"), detach(t))
	}
	r.text(t.Str)
	return nil
}
