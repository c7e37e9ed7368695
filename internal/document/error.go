package document

import "fmt"

// ErrorKind says why input was refused.
type ErrorKind int

// The reasons to refuse input.
const (
	Malformed ErrorKind = iota + 1
	TooLarge
	TooDeep
	Unsupported
)

// Error is a refusal of input. Its text names the line, the cause and the fix.
type Error struct {
	Kind ErrorKind
	// Line counts from 1. It is 0 when the fault lies with the request as a whole.
	Line int
	// Detail is the cause and the fix, without the line.
	Detail string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Detail
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Detail)
}

func malformed(line int, format string, args ...any) *Error {
	return &Error{Kind: Malformed, Line: line, Detail: fmt.Sprintf(format, args...)}
}

func tooDeep(line int) *Error {
	return &Error{Kind: TooDeep, Line: line,
		Detail: fmt.Sprintf("the document is nested more than %d levels deep; flatten it", MaxDepth)}
}

func tooLarge(line, size int) *Error {
	return &Error{Kind: TooLarge, Line: line, Detail: fmt.Sprintf(
		"the message has %d bytes, over the limit of %d MiB; send it as several smaller messages",
		size, MaxMessageBytes>>20)}
}
