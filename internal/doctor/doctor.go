// Package doctor tries the hub's links for real, changes nothing, and says how to mend those that fail.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"millrace/internal/terminal"
)

// Finding is the outcome of one check.
type Finding struct {
	Subject string `json:"subject"`
	OK      bool   `json:"ok"`
	// Detail is what was found, or the cause of a failure.
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Pass is a finding that all is well.
func Pass(subject, detail string) Finding { return Finding{Subject: subject, OK: true, Detail: detail} }

// Fail is a finding that something must be mended.
func Fail(subject, cause, fix string) Finding {
	return Finding{Subject: subject, Detail: cause, Fix: fix}
}

// Check examines one link.
type Check func(context.Context) []Finding

// Examine runs checks side by side, so that dead links cost one time-out between them. Findings keep the checks' order.
func Examine(ctx context.Context, checks []Check) []Finding {
	findings := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { findings[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(findings...)
}

// Print lists findings for a person.
func Print(out io.Writer, findings []Finding) {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Subject))
	}
	for _, f := range findings {
		if f.OK {
			terminal.Say(out, "ok    %-*s  %s", width, f.Subject, f.Detail)
			continue
		}
		terminal.Say(out, "FAIL  %-*s  %s", width, f.Subject, f.Detail)
		terminal.Say(out, "      %-*s  fix: %s", width, "", f.Fix)
	}
}

// Verdict is an error if any finding is a failure.
func Verdict(findings []Finding) error {
	failed := len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.OK }))
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d checks failed", failed, len(findings))
}
