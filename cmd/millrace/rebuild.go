package main

import (
	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/terminal"
	"millrace/outbox/audit"
	"millrace/projections"
)

func rebuildCommand() *cobra.Command {
	var database databaseFlags
	cmd := describe("rebuild", "Make every projection anew from the log", "millrace rebuild --database URL", "millrace rebuild --data ./millrace-data")
	cmd.Long = cmd.Short + ".\nIt calls nobody, works beside a running hub, and changes the live tables all at once, at the end.\n" +
		"If it is interrupted, run it again: it carries on."
	database.register(cmd.Flags())
	archive := cmd.Flags().String("archive", "", "`folder` of the archive's files (default: where they were written)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pool, done, err := database.join(cmd.Context())
		if err != nil {
			return err
		}
		defer done()
		out, bar := cmd.OutOrStdout(), terminal.NewProgress(cmd.ErrOrStderr())
		outcome, err := projections.Rebuild(cmd.Context(), pool, audit.Pages(pool, *archive), func(done, total domain.Position) {
			bar.Show(int64(done), int64(total), "replaying the log")
		})
		if bar.Hide(); err != nil {
			return err
		}
		if outcome.From > 0 {
			terminal.Say(out, "Carried on from position %d, where a rebuild was interrupted.", outcome.From)
		}
		terminal.Say(out, "The projections are rebuilt up to position %d.", outcome.Position)
		if outcome.Repaired == 0 {
			terminal.Say(out, "Every row was right already.")
		} else {
			terminal.Say(out, "Rows repaired or brought up to date: %d. A running hub loads them by itself.", outcome.Repaired)
		}
		return nil
	}
	return cmd
}
