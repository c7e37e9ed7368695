package expr

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"millrace/internal/document"
)

// XML is a literal XML document with \(...) values, and blocks that repeat or are left out.
// It is safe for concurrent use.
type XML struct {
	source string
	pieces []xmlPiece
	// program is the whole template as one expression, so that it has one budget and reads the
	// message once. It gives the index of each piece that it comes to, and after a value's index, its results in an array.
	program *Expr
}

// xmlPiece is literal text, and the expression that is evaluated after it, if any.
type xmlPiece struct {
	literal    string
	expression string
	line       int
}

// LineError is a fault at a line of a template, counted from 1.
type LineError struct {
	Line  int
	Cause error
}

func (e *LineError) Error() string {
	return fmt.Sprintf("line %d of the template: %v", e.Line, e.Cause)
}

func (e *LineError) Unwrap() error { return e.Cause }

// String returns the template as it was written.
func (x *XML) String() string { return x.source }

// Program returns the template's expressions as one, to ask what they read.
func (x *XML) Program() *Expr { return x.program }

// Render returns the document, which is well formed whatever the values.
func (x *XML) Render(input *document.Document, env *Env) ([]byte, error) {
	var (
		out   bytes.Buffer
		piece xmlPiece
	)
	write := func(_ *machine, result value) (_ struct{}, err error) {
		if index, isIndex := result.(int); isIndex {
			piece = x.pieces[index]
			out.WriteString(piece.literal)
		} else {
			err = writeXMLValue(&out, result.([]any))
		}
		if out.Len() > document.MaxMessageBytes {
			err = errResultTooLarge
		}
		return struct{}{}, err
	}
	err := run(x.program, input, env, write, func(struct{}) bool { return true })
	if failed, ok := errors.AsType[*failure](err); ok {
		if piece.expression == "" {
			return nil, failed.cause
		}
		return nil, &LineError{piece.line, &failure{piece.expression, failed.cause}}
	}
	return out.Bytes(), err
}

func writeXMLValue(out *bytes.Buffer, results []any) error {
	if len(results) > 1 {
		return errors.New("it gave several results, and one is needed; repeat the element with <?each ...?>, or use join")
	}
	var result Scalar
	if len(results) == 1 {
		result = scalarOf(results[0])
	}
	switch bad := strings.IndexFunc(result.Text, isNotXML); {
	case result.Kind == Null:
		return errors.New(`the value is null or missing; check the field's name, supply a default with // "", or leave the element out with <?if ...?>`)
	case result.Kind == Array || result.Kind == Object:
		return fmt.Errorf("the value is an %s; select a string or a number from it, or repeat the element with <?each ...?>", result.Kind)
	case bad >= 0:
		// EscapeText would put U+FFFD in its place without a word.
		return fmt.Errorf(`the value holds the character %U, which XML cannot carry; edit the message, or replace such characters with gsub("[[:cntrl:]]"; " ")`,
			[]rune(result.Text[bad:])[0])
	}
	return xml.EscapeText(out, []byte(result.Text))
}

// isNotXML reports whether XML 1.0 has no way to write a character, not even as a reference.
func isNotXML(r rune) bool {
	return (r < ' ' && r != '\t' && r != '\n' && r != '\r') || r == 0xFFFE || r == 0xFFFF
}
