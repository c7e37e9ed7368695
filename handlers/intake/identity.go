package intake

import (
	"errors"
	"fmt"
	"strings"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

const (
	// MaxNameBytes limits an id or a group.
	MaxNameBytes = 512
	// wholeFlow is the one group of a flow that has an order but no `group`.
	wholeFlow = "all"
)

// InvalidError refuses a well-formed document that the flow cannot place.
type InvalidError struct {
	Line   int // zero if the fault lies with the request as a whole
	Detail string
}

func (e *InvalidError) Error() string {
	if e.Line == 0 {
		return e.Detail
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Detail)
}

func invalid(doc *document.Document, key string, source *expr.Expr, cause error) error {
	if _, overLimit := errors.AsType[*document.Error](cause); overLimit {
		return cause
	}
	return &InvalidError{Line: doc.Line, Detail: fmt.Sprintf("%s (%s): %v", key, source, cause)}
}

// Identity is what a flow's expressions find in a document. What the flow does not ask for is empty.
type Identity struct {
	ID, Group string
	Sequence  domain.Sequence
}

// Identify evaluates a flow's id, group and order on the message in env.
func Identify(flow *config.Flow, env *expr.Env) (identity Identity, err error) {
	if identity.ID, err = name("id", flow.ID, env); err != nil {
		return identity, err
	}
	if identity.Group, err = name("group", flow.Group, env); err != nil || flow.Order.By == nil {
		return identity, err
	}
	if flow.Group == nil {
		identity.Group = wholeFlow
	}
	text, err := name("sequence value", flow.Order.By, env)
	if err != nil {
		return identity, err
	}
	// Indented XML and fixed-width exports put white space around numbers and times.
	identity.Sequence, err = domain.ParseSequence(strings.TrimSpace(text))
	if err == nil && flow.Order.Mode == domain.OrderSequence && !identity.Sequence.IsInteger() {
		err = errors.New("sequence mode takes integers only; use mode: window for decimals and times")
	}
	if err != nil {
		return identity, invalid(env.Message, "sequence value", flow.Order.By, fmt.Errorf("%q cannot be put in order: %w", text, err))
	}
	return identity, nil
}

func name(key string, source *expr.Expr, env *expr.Env) (string, error) {
	if source == nil {
		return "", nil
	}
	value, err := source.Scalar(env.Message, env)
	switch {
	case err != nil:
	case value.Kind == expr.Null:
		err = errors.New("it is missing or null; every message of this flow needs one")
	case value.Kind != expr.String && value.Kind != expr.Number:
		err = fmt.Errorf("it must be a string or a number, but its type is %s", value.Kind)
	default:
		if problem := checkName(value.Text); problem != "" {
			err = errors.New("it " + problem)
		}
	}
	if err != nil {
		return "", invalid(env.Message, key, source, err)
	}
	return value.Text, nil
}

// checkName says what is wrong with an id or a group, if anything.
func checkName(text string) string {
	switch {
	case text == "":
		return "is empty; every message of this flow needs one"
	case len(text) > MaxNameBytes:
		return fmt.Sprintf("is %d bytes long, and the limit is %d: use a shorter one", len(text), MaxNameBytes)
	case !domain.Storable(text):
		return "holds a NUL character or is not UTF-8: send plain text"
	default:
		return ""
	}
}

// CanHaveGroup reports whether a flow's messages could, by its own expressions, belong to a group of this name.
func CanHaveGroup(flow *config.Flow, group string) bool {
	if flow.Group == nil {
		return flow.Order.By != nil && group == wholeFlow
	}
	return checkName(group) == ""
}
