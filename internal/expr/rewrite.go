package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// usage is what an expression needs in order to run.
type usage struct {
	variables []string
	steps     []string // read as $steps.NAME
	allSteps  bool     // $steps is also used in some other way
	natives   []signature
	lookups   []string
}

// rewriter changes a syntax tree in place, so that gojq never does arithmetic, compares values
// or builds data except through functions that are exact and draw on the budget.
type rewriter struct {
	scope     Scope
	uses      usage
	bound     []binding
	library   []*gojq.FuncDef
	inLibrary bool
	err       error
}

// binding is a function or variable that the expression itself defines.
type binding struct {
	signature
	open bool // the function's own body is being read
}

func rewrite(query *gojq.Query, scope Scope) (usage, error) {
	if query.Meta != nil || len(query.Imports) > 0 {
		return usage{}, errors.New("modules are not available; define the functions in the expression, with def")
	}
	r := rewriter{scope: scope}
	r.query(query)
	query.FuncDefs = append(r.library, query.FuncDefs...)
	slices.Sort(r.uses.steps)
	return r.uses, r.err
}

func (r *rewriter) refuse(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *rewriter) bind(name string) {
	r.bound = append(r.bound, binding{signature: signature{name, 0}})
}

func (r *rewriter) unbindFrom(count int) { r.bound = r.bound[:count] }

func (r *rewriter) lookUp(name signature) (binding, bool) {
	for _, candidate := range slices.Backward(r.bound) {
		if candidate.signature == name {
			return candidate, true
		}
	}
	return binding{}, false
}

func (r *rewriter) query(q *gojq.Query) {
	if q == nil {
		return
	}
	defer r.unbindFrom(len(r.bound))
	for _, definition := range q.FuncDefs {
		r.define(definition)
	}
	if q.Term != nil {
		r.term(q.Term)
		return
	}
	r.query(q.Left)
	r.patterns(q.Patterns)
	r.query(q.Right)
	if replacement := r.operator(q); replacement != nil {
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: replacement.Term}
	}
}

func (r *rewriter) define(definition *gojq.FuncDef) {
	at := len(r.bound)
	r.bound = append(r.bound, binding{signature{definition.Name, len(definition.Args)}, true})
	for _, parameter := range definition.Args {
		r.bind(parameter)
		r.bind(strings.TrimPrefix(parameter, "$"))
	}
	r.query(definition.Body)
	r.unbindFrom(at + 1)
	r.bound[at].open = false
}

// updates maps each operator such as += to its arithmetic.
var updates = map[gojq.Operator]gojq.Operator{
	gojq.OpUpdateAdd: gojq.OpAdd, gojq.OpUpdateSub: gojq.OpSub, gojq.OpUpdateMul: gojq.OpMul,
	gojq.OpUpdateDiv: gojq.OpDiv, gojq.OpUpdateMod: gojq.OpMod, gojq.OpUpdateAlt: gojq.OpAlt,
}

// operator returns the term that replaces q's operator, or nil if gojq's own will do.
func (r *rewriter) operator(q *gojq.Query) *gojq.Query {
	if _, ok := natives[signature{q.Op.String(), 2}]; ok {
		return r.own(q.Op.String(), q.Left, q.Right)
	}
	switch arithmetic, isUpdate := updates[q.Op]; {
	case r.inLibrary:
	case q.Op == gojq.OpAssign:
		return r.own("_assign", q.Left, q.Right)
	case q.Op == gojq.OpModify:
		return r.own("_modify", q.Left, q.Right)
	case isUpdate:
		const operand = "$%operand"
		update := &gojq.Query{Left: &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}, Op: arithmetic, Right: call(operand)}
		if exact := r.operator(update); exact != nil {
			update = exact
		}
		binder := pipe(q.Right, r.own("_modify", q.Left, update))
		binder.Patterns = []*gojq.Pattern{{Name: operand}}
		return &gojq.Query{Term: grouped(binder)}
	}
	return nil
}

func (r *rewriter) patterns(patterns []*gojq.Pattern) {
	for _, pattern := range patterns {
		if pattern == nil {
			continue
		}
		r.bind(pattern.Name)
		r.patterns(pattern.Array)
		for _, member := range pattern.Object {
			r.text(member.KeyString)
			r.query(member.KeyQuery)
			if strings.HasPrefix(member.Key, "$") {
				r.bind(member.Key)
			}
			r.patterns([]*gojq.Pattern{member.Val})
		}
	}
}

func (r *rewriter) term(t *gojq.Term) {
	suffixes := t.SuffixList
	if replacement := r.head(t); replacement != nil {
		*t = *grouped(replacement)
	}
	t.SuffixList = nil
	for _, suffix := range suffixes {
		r.index(suffix.Index)
		if suffix.Iter {
			*t = *grouped(pipe(detach(t), r.own("_iterating")))
		}
		t.SuffixList = append(t.SuffixList, suffix)
	}
}

// head rewrites a term without its suffixes. It returns a replacement, or nil to keep the term.
func (r *rewriter) head(t *gojq.Term) *gojq.Query {
	step, namesStep := stepNamedBy(t)
	t.SuffixList = nil
	switch t.Type {
	case gojq.TermTypeFunc:
		if strings.HasPrefix(t.Func.Name, "$") {
			r.variable(t.Func.Name, step, namesStep)
			return nil
		}
		return r.function(t.Func)
	case gojq.TermTypeNumber:
		return r.number(t.Number)
	case gojq.TermTypeUnary:
		r.term(t.Unary.Term)
		return pipe(&gojq.Query{Term: t.Unary.Term}, r.own(t.Unary.Op.String()))
	case gojq.TermTypeIndex:
		r.index(t.Index)
	case gojq.TermTypeString, gojq.TermTypeFormat:
		return r.format(t)
	case gojq.TermTypeArray:
		if r.query(t.Array.Query); t.Array.Query != nil {
			t.Array.Query = pipe(t.Array.Query, r.own("_keeping"))
		}
	case gojq.TermTypeObject:
		r.object(t.Object)
		return pipe(detach(t), r.own("_copying"))
	default:
		r.control(t)
	}
	return nil
}

func (r *rewriter) control(t *gojq.Term) {
	defer r.unbindFrom(len(r.bound))
	switch {
	case t.If != nil:
		r.queries(t.If.Cond, t.If.Then, t.If.Else)
		for _, branch := range t.If.Elif {
			r.queries(branch.Cond, branch.Then)
		}
	case t.Try != nil:
		r.queries(t.Try.Body, t.Try.Catch)
	case t.Reduce != nil:
		r.queries(t.Reduce.Query, t.Reduce.Start)
		r.patterns(t.Reduce.Patterns)
		r.query(t.Reduce.Update)
	case t.Foreach != nil:
		r.queries(t.Foreach.Query, t.Foreach.Start)
		r.patterns(t.Foreach.Patterns)
		r.queries(t.Foreach.Update, t.Foreach.Extract)
	case t.Label != nil:
		r.query(t.Label.Body)
	default:
		r.query(t.Query)
	}
}

func (r *rewriter) queries(queries ...*gojq.Query) {
	for _, q := range queries {
		r.query(q)
	}
}

func (r *rewriter) index(index *gojq.Index) {
	if index != nil {
		r.text(index.Str)
		r.queries(index.Start, index.End)
	}
}

func (r *rewriter) object(object *gojq.Object) {
	for _, member := range object.KeyVals {
		if strings.HasPrefix(member.Key, "$") {
			r.variable(member.Key, "", false)
		}
		r.text(member.KeyString)
		r.queries(member.KeyQuery, member.Val)
	}
}

func (r *rewriter) text(text *gojq.String) {
	if text == nil {
		return
	}
	for i, part := range text.Queries {
		if part.Term.Str == nil {
			r.query(part)
			text.Queries[i] = &gojq.Query{Term: grouped(pipe(part, r.own("_printing")))}
		}
	}
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

func pipe(left, right *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: left, Op: gojq.OpPipe, Right: right}
}

func grouped(q *gojq.Query) *gojq.Term { return &gojq.Term{Type: gojq.TermTypeQuery, Query: q} }

// detach copies a term, so that it can become a part of what overwrites it.
func detach(t *gojq.Term) *gojq.Query {
	copied := *t
	return &gojq.Query{Term: &copied}
}
