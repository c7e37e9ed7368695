// Package expr evaluates jq expressions with exact decimals, deterministically and within bounds.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/itchyny/gojq"
)

const maxSourceBytes = 64 << 10

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source   string
	plain    *plainPath // nil unless the expression only selects a part of a document
	query    *gojq.Query
	uses     usage
	machines sync.Pool
}

// Compile checks an expression against the variables of scope and the functions on offer.
func Compile(source string, scope Scope) (*Expr, error) {
	query, err := parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expr{source: source, plain: plainPathOf(query), query: query}
	if e.uses, err = rewrite(query, scope); err != nil {
		return nil, err
	}
	first, err := newMachine(e)
	if err != nil {
		return nil, err
	}
	e.machines.Put(first)
	return e, nil
}

func parse(source string) (*gojq.Query, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("the expression is longer than %d KiB; shorten it", maxSourceBytes>>10)
	}
	query, err := gojq.Parse(source)
	if fault, ok := errors.AsType[*gojq.ParseError](err); ok {
		read := []rune(source[:min(fault.Offset, len(source))])
		return nil, fmt.Errorf(`not valid jq: %w at the end of %q; check brackets and quotes, and quote unusual keys as in ."@id"`,
			err, string(read[max(0, len(read)-40):]))
	}
	if err == nil && query.Term == nil && query.Left == nil {
		return nil, errors.New("the expression is empty, or has only comments and definitions; write . for the whole message")
	}
	return query, err
}

// String returns the expression as it was written.
func (e *Expr) String() string { return e.source }

// Steps returns, sorted, the names that the expression reads as $steps.NAME.
func (e *Expr) Steps() []string { return slices.Clone(e.uses.steps) }

// failure is an error of evaluation. Its text is short, since it may quote the document.
type failure struct {
	source string
	cause  error
}

func (e *Expr) failed(cause error) error { return &failure{e.source, cause} }

func (f *failure) Error() string {
	return fmt.Sprintf("evaluate `%s`: %s", abridge(strings.Join(strings.Fields(f.source), " "), 80), abridge(f.cause.Error(), 500))
}

func (f *failure) Unwrap() error { return f.cause }

func abridge(text string, maxBytes int) string {
	if len(text) > maxBytes {
		text = text[:maxBytes] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
