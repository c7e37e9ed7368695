package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/itchyny/gojq"

	"millrace/internal/document"
)

// machine is an expression's code, bound to a budget. One goroutine uses it at a time, which
// also keeps gojq's writes to its own constants, when it deletes paths, from racing.
type machine struct {
	budget
	code     *gojq.Code
	patterns map[string]*regexp.Regexp
	lookups  Lookups // of the evaluation under way
}

func newMachine(e *Expr) (*machine, error) {
	m := &machine{}
	options := []gojq.CompilerOption{gojq.WithVariables(e.uses.variables)}
	for _, name := range e.uses.natives {
		call := natives[name]
		options = append(options, gojq.WithFunction(ownName(name.name), name.arity, name.arity,
			func(input value, args []value) value { return call(m, input, args) }))
	}
	options = append(options, gojq.WithIterFunction(ownName(rangeFunction.name), rangeFunction.arity, rangeFunction.arity, m.rangeOf))
	var err error
	if m.code, err = gojq.Compile(e.query, options...); err != nil {
		return nil, fmt.Errorf("not valid jq: %w", err)
	}
	return m, nil
}

// run evaluates e on the general path, and hands each converted result to emit until it declines.
func run[T any](e *Expr, input *document.Document, env *Env, convert func(*machine, value) (T, error), emit func(T) bool) error {
	m, ok := e.machines.Get().(*machine)
	if !ok {
		var err error
		if m, err = newMachine(e); err != nil {
			return e.failed(err)
		}
	}
	defer e.machines.Put(m)
	results, err := m.start(input, env, &e.uses)
	if err != nil {
		return e.failed(err)
	}
	for {
		result, ok, err := next(m, results, convert)
		if err != nil {
			return e.failed(err)
		}
		if !ok || !emit(result) {
			return nil
		}
	}
}

func (m *machine) start(input *document.Document, env *Env, uses *usage) (gojq.Iter, error) {
	m.budget = newBudget()
	if env == nil {
		env = &Env{}
	}
	if len(uses.lookups) > 0 {
		m.lookups = env.Lookups
	}
	root, err := m.load(input)
	if err != nil {
		return nil, err
	}
	variables := make([]value, len(uses.variables))
	for i, name := range uses.variables {
		if variables[i], err = m.variable(name, env, uses); err != nil {
			return nil, err
		}
	}
	return m.code.RunWithContext(&m.budget, root, variables...), nil
}

func next[T any](m *machine, results gojq.Iter, convert func(*machine, value) (T, error)) (result T, ok bool, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interruption:
			err = cause.error
		case limitError:
			err = cause
		default:
			err = fmt.Errorf("the evaluator broke down (%v); write the expression another way, and report this", cause)
		}
	}()
	m.resume()
	v, ok := results.Next()
	if !ok {
		return result, false, nil
	}
	if err, failed := v.(error); failed {
		return result, false, withFix(err)
	}
	result, err = convert(m, v)
	return result, true, err
}

// withFix adds advice to the errors of gojq that real documents meet most.
func withFix(err error) error {
	switch text := err.Error(); {
	case strings.HasPrefix(text, "cannot iterate over: null"):
		return fmt.Errorf("%w; check the field's name, or write []? if it may be missing", err)
	case strings.HasPrefix(text, "expected an array but got: object"), strings.HasPrefix(text, "expected an object but got"):
		return fmt.Errorf("%w; check the path against the document, and list XML elements that may repeat under the flow's arrays", err)
	}
	return err
}
