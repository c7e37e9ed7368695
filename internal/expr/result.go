package expr

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"millrace/internal/document"
)

// Kind is the JSON type of a result.
type Kind int

// The kinds of result.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// Scalar is a result as text.
type Scalar struct {
	Kind Kind
	// Text is a string's content, a number's literal digits, "true" or "false". It is empty for
	// the other kinds, and shares no memory with the input.
	Text string
}

var (
	errNoResult       = errors.New("it gave no result; supply a default with //, or collect results with [...]")
	errSeveralResults = errors.New("it gave several results, and one is needed; collect them with [...], or use first(...), any or all")
	errResultTooLarge = fmt.Errorf("the result is over the limit of %d MiB; select less of the document", document.MaxMessageBytes>>20)
)

// JSON returns the expression's one result as JSON text. A plain path gives a slice of the
// document's own bytes; anything else is compact, with sorted keys.
func (e *Expr) JSON(input *document.Document, env *Env) ([]byte, error) {
	if found, ok := e.plain.one(input, env); ok && len(found.Raw) <= document.MaxMessageBytes {
		return found.bytes(), nil
	}
	text, found, err := single(e, input, env, (*machine).encode)
	if err == nil && !found {
		return nil, e.failed(errNoResult)
	}
	return text, err
}

// Bool reports whether the result is neither false nor null. No result is false.
func (e *Expr) Bool(input *document.Document, env *Env) (bool, error) {
	if found, ok := e.plain.one(input, env); ok {
		return found.truth(), nil
	}
	truth, _, err := single(e, input, env, func(_ *machine, v value) (bool, error) {
		return v != nil && v != false, nil
	})
	return truth, err
}

// Scalar returns the result's kind and text. No result is Null.
func (e *Expr) Scalar(input *document.Document, env *Env) (Scalar, error) {
	if found, ok := e.plain.one(input, env); ok {
		return found.scalar(), nil
	}
	scalar, _, err := single(e, input, env, func(_ *machine, v value) (Scalar, error) {
		return scalarOf(v), nil
	})
	return scalar, err
}

// Split yields each result as a JSON document on the input's line, and ends at the first error.
// A result that breaks the limits of a message gives a *document.Error.
func (e *Expr) Split(input *document.Document, env *Env) iter.Seq2[*document.Document, error] {
	return func(yield func(*document.Document, error) bool) {
		line := 0
		if input != nil {
			line = input.Line
		}
		emit := func(text []byte) bool {
			part, err := document.ParseJSON(text, line)
			return yield(part, err) && err == nil
		}
		if e.plain.each(input, env, emit) {
			return
		}
		if err := run(e, input, env, (*machine).encode, emit); err != nil {
			yield(nil, err)
		}
	}
}

func single[T any](e *Expr, input *document.Document, env *Env, convert func(*machine, value) (T, error)) (T, bool, error) {
	var result, none T
	count := 0
	err := run(e, input, env, convert, func(next T) bool {
		result = next
		count++
		return count == 1
	})
	switch {
	case err != nil:
		return none, false, err
	case count > 1:
		return none, false, e.failed(errSeveralResults)
	}
	return result, count == 1, nil
}

func (m *machine) encode(v value) ([]byte, error) {
	if m.weigh(v, 0) > document.MaxMessageBytes {
		return nil, errResultTooLarge
	}
	text, err := gojq.Marshal(v)
	if len(text) > document.MaxMessageBytes {
		return nil, errResultTooLarge
	}
	m.allocate(len(text))
	return text, err
}

func scalarOf(v value) Scalar {
	switch v := v.(type) {
	case nil:
		return Scalar{}
	case string:
		return Scalar{String, strings.Clone(strings.ToValidUTF8(v, "\uFFFD"))}
	case bool:
		return Scalar{Boolean, strconv.FormatBool(v)}
	case []any:
		return Scalar{Kind: Array}
	case map[string]any:
		return Scalar{Kind: Object}
	}
	return Scalar{Number, numberText(v)}
}
