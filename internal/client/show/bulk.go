package show

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/client"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

func entries(n int) string { return terminal.Count(n, "entry", "entries") }

// Bulk counts what a retry or discard would take, has that confirmed unless confirm is nil, and carries it out.
func (s Screen) Bulk(ctx context.Context, verb string, bulk wire.Bulk, confirm func(question string) bool) error {
	selection, err := s.Client.Select(ctx, bulk.InboxFilter)
	if err != nil {
		return err
	}
	s.preview(selection)
	if selection.Entries == 0 && !selection.Partial {
		s.bulkResult(verb, wire.BulkResult{})
		return nil
	}
	if confirm != nil {
		if !confirm(fmt.Sprintf("Really %s them?", verb)) {
			return fmt.Errorf("nothing was changed: to %s them without being asked, add --yes", verb)
		}
		if now, err := s.Client.Select(ctx, bulk.InboxFilter); err != nil {
			return err
		} else if now.Entries > selection.Entries {
			return errors.New("nothing was changed, since more entries have come while you were asked: run it again")
		}
	}
	progress := terminal.NewProgress(s.Err)
	answer, err := s.Client.Bulk(ctx, verb, bulk, func(left int) {
		progress.Show(int64(selection.Entries-left), int64(selection.Entries), entries(left)+" in the inbox"+either(verb == "retry", ", counting new failures", ""))
	})
	progress.Hide()
	if err == nil {
		s.bulkResult(verb, answer.Value)
	}
	return err
}

func (s Screen) preview(selection client.Selection) {
	const causesShown = 10
	fmt.Fprintf(s.Err, "%s%s.\n", either(selection.Partial, "At least ", ""), terminal.Count(selection.Entries, "entry matches", "entries match"))
	for i, c := range selection.Causes {
		if i == causesShown {
			fmt.Fprintln(s.Err, "  and more: see `millrace inbox causes`")
			break
		}
		terminal.Say(s.Err, "  %d %s in %s: %s", c.Count, c.Kind, c.Flow, c.Cause)
	}
	if selection.Spared > 0 {
		fmt.Fprintf(s.Err, "Left alone: %s of kinds that --kind has to name.\n", entries(selection.Spared))
	}
}

func (s Screen) bulkResult(verb string, result wire.BulkResult) {
	if s.JSON {
		Value(s.Out, result)
		return
	}
	fmt.Fprintf(s.Out, "%s %s.\n", either(verb == "retry", "Retried", "Discarded"), entries(result.Count))
	if result.Skipped > 0 {
		fmt.Fprintf(s.Out, "Skipped %s that had changed, or that the action does not apply to.\n", entries(result.Skipped))
	}
}
