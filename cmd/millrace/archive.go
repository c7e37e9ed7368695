package main

import (
	"time"

	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/terminal"
	"millrace/outbox/audit"
)

func archiveCommand() *cobra.Command {
	var database databaseFlags
	cmd := describe("archive --before DATE --to DIR", "Move old events out of the database, to compressed files",
		"millrace archive --before 2026-01-01 --to /srv/millrace-archive")
	cmd.Long = cmd.Short + ".\nIt moves whole partitions, oldest first, beside a running hub, and stops at unfinished work.\n" +
		"An archived message can no longer be read, cancelled or erased; a resend is still a duplicate."
	database.register(cmd.Flags())
	before := cmd.Flags().String("before", "", "move only events older than this `date` (in UTC) or RFC 3339 time")
	folder := cmd.Flags().String("to", "", "`folder` for the files")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		limit, err := time.Parse(time.DateOnly, *before)
		if err != nil {
			limit, err = time.Parse(time.RFC3339, *before)
		}
		switch {
		case err != nil:
			return usage("--before needs a date such as 2026-01-31, or a time such as 2026-01-31T12:00:00-03:00")
		case *folder == "":
			return usage("--to is missing: name a folder for the files")
		}
		pool, done, err := database.join(cmd.Context())
		if err != nil {
			return err
		}
		defer done()
		out, outcome := cmd.OutOrStdout(), "Nothing was archived"
		reason, err := audit.Archive(cmd.Context(), pool, audit.Archiving{Before: limit, Folder: *folder, Moved: func(first, last domain.Position, path string) {
			terminal.Say(out, "Positions %d to %d are in %s", first, last, path)
			outcome = "That is all"
		}})
		if err == nil {
			terminal.Say(out, "%s: %s.", outcome, reason)
		}
		return err
	}
	return cmd
}
