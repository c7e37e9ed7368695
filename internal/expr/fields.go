package expr

import (
	"reflect"

	"github.com/itchyny/gojq"
)

// Fields is what expressions read of a flat message, as far as their text shows.
type Fields struct {
	Names []string
	// Whole is set if one of them uses the message as it is.
	Whole bool
}

// Add notes what an expression, which may be nil, reads.
func (f *Fields) Add(e *Expr) {
	if e == nil {
		return
	}
	// The compiled tree has been rewritten.
	if query, err := gojq.Parse(e.source); err == nil {
		f.walk(reflect.ValueOf(query), true)
	}
}

// AddPath notes what the values of a path read.
func (f *Fields) AddPath(t *Template) {
	for i := 0; t != nil && i < len(t.holes); i++ {
		f.Add(t.holes[i].value)
	}
}

// walk visits a syntax tree. While atMessage, the input is the message itself.
func (f *Fields) walk(node reflect.Value, atMessage bool) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			f.walk(node.Index(i), atMessage)
		}
	case reflect.Pointer:
		if node.IsNil() {
			return
		}
		switch node := node.Interface().(type) {
		case *gojq.Query:
			if node.Op == gojq.OpPipe && len(node.Patterns) == 0 {
				f.walk(reflect.ValueOf(node.Left), atMessage)
				f.walk(reflect.ValueOf(node.Right), atMessage && passesInputOn(node.Left))
				return
			}
		case *gojq.Term:
			f.term(node, atMessage)
		case *gojq.ObjectKeyVal:
			if atMessage && node.Val == nil && node.Key != "" && node.Key[0] != '$' {
				f.Names = appendNew(f.Names, node.Key)
			}
		}
		for _, field := range node.Elem().Fields() {
			f.walk(field, atMessage)
		}
	default:
	}
}

func passesInputOn(query *gojq.Query) bool {
	term := query.Term
	return term != nil && len(term.SuffixList) == 0 &&
		(term.Type == gojq.TermTypeIdentity || (term.Func != nil && (term.Func.Name == "select" || term.Func.Name == "del" || term.Func.Name == messageVariable)))
}

func (f *Fields) term(term *gojq.Term, atMessage bool) {
	var index *gojq.Index
	switch isMessage := term.Func != nil && term.Func.Name == messageVariable; {
	case term.Type == gojq.TermTypeIndex && atMessage:
		index = term.Index
	case !isMessage && (term.Type != gojq.TermTypeIdentity || !atMessage):
	case len(term.SuffixList) == 0:
		f.Whole = true
	default:
		index = term.SuffixList[0].Index
	}
	if first, named := hopOf(index); named && first.index < 0 {
		f.Names = appendNew(f.Names, first.key)
	}
}

// Copied returns the fields whose values an expression, which may be nil, puts straight into its result.
// If one is missing, the result holds null and nothing fails.
func (e *Expr) Copied() []string {
	if e == nil {
		return nil
	}
	query, _ := gojq.Parse(e.source) // it has been compiled
	return copiedBy(query)
}

func copiedBy(query *gojq.Query) (names []string) {
	if query == nil {
		return nil
	}
	if query.Op == gojq.OpComma {
		return append(copiedBy(query.Left), copiedBy(query.Right)...)
	}
	switch term := query.Term; {
	case term == nil || len(term.SuffixList) > 0:
	case term.Type == gojq.TermTypeIndex:
		if first, named := hopOf(term.Index); named && first.index < 0 {
			names = append(names, first.key)
		}
	case term.Type == gojq.TermTypeQuery:
		return copiedBy(term.Query)
	case term.Type == gojq.TermTypeArray:
		return copiedBy(term.Array.Query)
	case term.Type == gojq.TermTypeString:
		for _, part := range term.Str.Queries {
			names = append(names, copiedBy(part)...)
		}
	case term.Type == gojq.TermTypeObject:
		for _, member := range term.Object.KeyVals {
			if member.Val == nil && member.Key != "" && member.Key[0] != '$' {
				names = append(names, member.Key)
			}
			names = append(names, copiedBy(member.Val)...)
		}
	}
	return names
}
