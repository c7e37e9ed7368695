package expr

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"millrace/internal/document"
)

// maxPathValueBytes is more than common servers accept in a whole URL.
const maxPathValueBytes = 16 << 10

// Template is a URL path, or other text, with \(...) interpolations. It is safe for concurrent use.
type Template struct {
	source string
	holes  []hole
	tail   string
}

type hole struct {
	before  string
	value   *Expr
	inQuery bool
}

// CompileTemplate compiles a path, whose expressions have the Step scope.
func CompileTemplate(source string) (*Template, error) {
	t := &Template{source: source, tail: source}
	for inQuery := false; ; {
		before, rest, found := strings.Cut(t.tail, `\(`)
		if !found {
			return t, nil
		}
		end := closingParenthesis(rest)
		if end < 0 {
			return nil, errors.New(`a \( is never closed; add the missing )`)
		}
		compiled, err := Compile(rest[:end], Step)
		if err != nil {
			return nil, fmt.Errorf(`in \(%s): %w`, abridge(rest[:end], 80), err)
		}
		inQuery = inQuery || strings.Contains(before, "?")
		t.holes = append(t.holes, hole{before, compiled, inQuery})
		t.tail = rest[end+1:]
	}
}

// closingParenthesis finds the first ) that follows a whole expression, and so is not inside
// one of its strings or calls. Failing that it gives the last, for Compile to explain.
func closingParenthesis(text string) int {
	for i, c := range text {
		if c != ')' {
			continue
		}
		if _, err := gojq.Parse(text[:i]); err == nil {
			return i
		}
	}
	return strings.LastIndexByte(text, ')')
}

// String returns the template as it was written.
func (t *Template) String() string { return t.source }

// Steps returns, sorted, the names that the template reads as $steps.NAME.
func (t *Template) Steps() []string {
	var names []string
	for _, hole := range t.holes {
		names = append(names, hole.value.Steps()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Path returns the literal text with each value percent-encoded in its place.
func (t *Template) Path(input *document.Document, env *Env) (string, error) {
	if len(t.holes) == 0 {
		return t.source, nil
	}
	var path strings.Builder
	for _, hole := range t.holes {
		result, err := hole.value.Scalar(input, env)
		if err != nil {
			return "", err
		}
		if err := hole.check(result); err != nil {
			return "", hole.value.failed(err)
		}
		path.WriteString(hole.before)
		// Unlike PathEscape, this also encodes & = + : and @, so it is safe after a ? too.
		path.WriteString(strings.ReplaceAll(url.QueryEscape(result.Text), "+", "%20"))
	}
	path.WriteString(t.tail)
	return path.String(), nil
}

func (h hole) check(result Scalar) error {
	switch {
	case result.Kind == Null:
		return errors.New("a value in the path is null; check the field's name, or supply a default with //")
	case result.Kind == Array || result.Kind == Object:
		return fmt.Errorf("a value in the path is an %s; select a string or a number from it", result.Kind)
	case len(result.Text) > maxPathValueBytes:
		return fmt.Errorf("a value in the path is longer than %d KiB; send it in the body", maxPathValueBytes>>10)
	case !h.inQuery && (result.Text == "" || result.Text == "." || result.Text == ".."):
		return fmt.Errorf("a value in the path is %q, which would name another resource; correct the field", result.Text)
	}
	return nil
}

// Text returns the literal text with each value in its place, as it is.
func (t *Template) Text(input *document.Document, env *Env) (string, error) {
	var text strings.Builder
	for _, hole := range t.holes {
		result, err := hole.value.Scalar(input, env)
		switch {
		case err != nil:
			return "", err
		case result.Kind == Null:
			return "", hole.value.failed(errors.New("the value is null; check the field's name, or supply a default with //"))
		case result.Kind == Array || result.Kind == Object:
			return "", hole.value.failed(fmt.Errorf("the value is an %s; select a string or a number from it", result.Kind))
		case text.Len()+len(result.Text) > document.MaxMessageBytes:
			return "", hole.value.failed(errResultTooLarge)
		}
		text.WriteString(hole.before)
		text.WriteString(result.Text)
	}
	text.WriteString(t.tail)
	return text.String(), nil
}
