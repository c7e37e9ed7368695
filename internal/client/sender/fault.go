package sender

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"millrace/internal/client"
	"millrace/internal/document"
)

// Fault is why a file was not sent to its end.
type Fault struct {
	File string
	// From is the first line of the request that failed. The lines before it are stored.
	From int
	// DoubtTo, unless it is 0, is the last line of a request that may have been stored all the same.
	DoubtTo int
	Cause   error
}

func (f *Fault) Unwrap() error { return f.Cause }

func (f *Fault) Error() string {
	where, cause, line := f.File, f.Cause.Error(), 0
	if refusal, ok := errors.AsType[*client.Refusal](f.Cause); ok {
		line = refusal.Line
	} else if refusal, ok := errors.AsType[*document.Error](f.Cause); ok {
		line = refusal.Line
	} else if errors.Is(f.Cause, context.Canceled) {
		cause = "interrupted"
	}
	if line > 0 {
		where, cause = fmt.Sprintf("%s:%d", f.File, f.From+line-1), strings.TrimPrefix(cause, fmt.Sprintf("line %d: ", line))
	}
	stored := "nothing of this file is stored"
	switch {
	case f.DoubtTo > 0:
		stored = fmt.Sprintf("lines %d to %d may or may not be stored, and are safe to send again only if the flow has an `id`; any before them are stored, and none after", f.From, f.DoubtTo)
	case f.From > 1:
		stored = fmt.Sprintf("the lines before %d are stored, and nothing from there on", f.From)
	}
	return fmt.Sprintf("%s: %s\n  %s", where, cause, stored)
}
