package expr

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/itchyny/gojq"
	"github.com/tidwall/gjson"

	"millrace/internal/document"
)

// plainPath is an expression such as .a[0].b, .a[] or $steps.tax.total, which is answered from
// a JSON document's bytes without building its tree. It declines whatever would be an error,
// so that errors are worded in one place. A nil plainPath declines everything.
type plainPath struct {
	variable string // empty for the input
	step     string
	hops     []hop
	iterates bool
}

// hop selects an array's element or, when index is negative, an object's member.
type hop struct {
	key   string
	index int
}

func plainPathOf(query *gojq.Query) *plainPath {
	term := query.Term
	if term == nil || len(query.FuncDefs) > 0 {
		return nil
	}
	path, suffixes := &plainPath{}, term.SuffixList
	switch {
	case term.Type == gojq.TermTypeIdentity:
	case term.Type == gojq.TermTypeIndex:
		suffixes = append([]*gojq.Suffix{{Index: term.Index}}, suffixes...)
	case term.Type == gojq.TermTypeFunc && term.Func.Name == messageVariable:
		path.variable = messageVariable
	default:
		step, ok := stepNamedBy(term)
		if !ok {
			return nil
		}
		path.variable, path.step, suffixes = stepsVariable, step, suffixes[1:]
	}
	for i, suffix := range suffixes {
		if next, ok := hopOf(suffix.Index); ok {
			path.hops = append(path.hops, next)
		} else if path.iterates = suffix.Iter && i == len(suffixes)-1; !path.iterates {
			return nil
		}
	}
	return path
}

// stepNamedBy returns NAME for a term that starts with $steps.NAME.
func stepNamedBy(term *gojq.Term) (string, bool) {
	if term.Type != gojq.TermTypeFunc || term.Func.Name != stepsVariable || len(term.SuffixList) == 0 {
		return "", false
	}
	first, ok := hopOf(term.SuffixList[0].Index)
	return first.key, ok && first.index < 0
}

func hopOf(index *gojq.Index) (hop, bool) {
	switch {
	case index == nil || index.IsSlice:
		return hop{}, false
	case index.Name != "":
		return hop{index.Name, -1}, true
	case index.Str != nil:
		return hop{index.Str.Str, -1}, index.Str.Queries == nil
	}
	switch term := index.Start.Term; {
	case term == nil || len(term.SuffixList) > 0 || len(index.Start.FuncDefs) > 0:
	case term.Type == gojq.TermTypeString:
		return hop{term.Str.Str, -1}, term.Str.Queries == nil
	case term.Type == gojq.TermTypeNumber:
		position, err := strconv.Atoi(term.Number)
		return hop{index: position}, err == nil
	}
	return hop{}, false
}

// fragment is a value within a document. Its strings view the document's bytes.
type fragment struct{ gjson.Result }

func (p *plainPath) one(input *document.Document, env *Env) (fragment, bool) {
	if p == nil || p.iterates {
		return fragment{}, false
	}
	return p.follow(input, env)
}

// each passes every result to emit, or reports false without having called it.
func (p *plainPath) each(input *document.Document, env *Env, emit func([]byte) bool) bool {
	if p == nil {
		return false
	}
	found, ok := p.follow(input, env)
	switch {
	case !ok || p.iterates && !found.IsArray():
		return false
	case p.iterates:
		found.ForEach(func(_, element gjson.Result) bool { return emit(fragment{element}.bytes()) })
	default:
		emit(found.bytes())
	}
	return true
}

func (p *plainPath) source(input *document.Document, env *Env) *document.Document {
	switch {
	case p.variable == "":
		return input
	case env == nil:
		return nil
	case p.variable == messageVariable:
		return env.Message
	}
	return env.Steps[p.step]
}

func (p *plainPath) follow(input *document.Document, env *Env) (fragment, bool) {
	source := p.source(input, env)
	if source == nil {
		return fragment{}, false
	}
	text, ok := source.RawJSON()
	if !ok {
		return fragment{}, false
	}
	// gjson reads strings, and a copy for every path would cost more than following it.
	current := gjson.Parse(strings.TrimSpace(unsafe.String(unsafe.SliceData(text), len(text)))) //nolint:gosec // read only
	for _, next := range p.hops {
		if current.Type == gjson.Null {
			break
		}
		if current.Type != gjson.JSON || current.IsArray() != (next.index >= 0) {
			return fragment{}, false
		}
		current = next.from(current)
	}
	return fragment{current}, true
}

func (h hop) from(parent gjson.Result) (child gjson.Result) {
	position := 0
	parent.ForEach(func(key, element gjson.Result) bool {
		if position == h.index || h.index < 0 && key.Str == h.key {
			child = element
			return false
		}
		position++
		return true
	})
	return child
}

func (f fragment) bytes() []byte {
	if f.Type == gjson.Null {
		return []byte("null")
	}
	return unsafe.Slice(unsafe.StringData(f.Raw), len(f.Raw)) //nolint:gosec // back to the document's own bytes
}

func (f fragment) truth() bool { return f.Type != gjson.Null && f.Type != gjson.False }

func (f fragment) scalar() Scalar {
	switch f.Type {
	case gjson.Null:
		return Scalar{}
	case gjson.String:
		return Scalar{String, strings.Clone(f.Str)}
	case gjson.Number:
		return Scalar{Number, strings.Clone(f.Raw)}
	case gjson.True, gjson.False:
		return Scalar{Boolean, strconv.FormatBool(f.truth())}
	case gjson.JSON:
	}
	if f.IsArray() {
		return Scalar{Kind: Array}
	}
	return Scalar{Kind: Object}
}
