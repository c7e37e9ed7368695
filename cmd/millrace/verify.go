package main

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/terminal"
	"millrace/outbox/audit"
	"millrace/projections"
)

func verifyCommand() *cobra.Command {
	var (
		database databaseFlags
		check    audit.Verification
	)
	cmd := describe("verify", "Check that the log is whole and unaltered, and that the projections follow from it",
		"millrace verify --database URL", "millrace verify --data ./millrace-data --expect 1042:9f86d0…")
	cmd.Long = cmd.Short + ".\nIt works beside a running hub, and exits 0 only if all holds. Keep the head that it prints\n" +
		"out of reach of those who can write to the database, and give it to --expect next time."
	database.register(cmd.Flags())
	cmd.Flags().StringVar(&check.Folder, "archive", "", "`folder` of the archive's files (default: where they were written)")
	expect := cmd.Flags().String("expect", "", "a head from an earlier run, as `POSITION:HASH`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("expect") { // even if empty: an unset shell variable must not skip the check
			link, err := audit.ParseLink(*expect)
			if err != nil {
				return usage("--expect: %w", err)
			}
			check.Expect = &link
		}
		pool, done, err := database.join(cmd.Context())
		if err != nil {
			return err
		}
		defer done()
		return verify(cmd.Context(), pool, check, cmd.OutOrStdout(), terminal.NewProgress(cmd.ErrOrStderr()))
	}
	return cmd
}

func verify(ctx context.Context, pool *pgxpool.Pool, check audit.Verification, out io.Writer, bar *terminal.Progress) error {
	showing := func(note string) func(done, total domain.Position) {
		return func(done, total domain.Position) { bar.Show(int64(done), int64(total), note) }
	}
	check.Progress = showing("checking the log")
	report, err := audit.Verify(ctx, pool, check)
	if bar.Hide(); err != nil {
		return err
	}
	if err := tellOfLog(out, report, check.Expect); err != nil {
		return err
	}
	differences, err := projections.Compare(ctx, pool, audit.Pages(pool, check.Folder), showing("replaying the log"))
	if bar.Hide(); err != nil {
		return err
	}
	for _, difference := range differences {
		terminal.Say(out, "%s", difference)
	}
	if len(differences) > 0 {
		return errors.New("the projections differ from a replay of the log: `millrace rebuild` mends them")
	}
	terminal.Say(out, "The projections equal a replay.")
	return nil
}

func tellOfLog(out io.Writer, report *audit.Report, expected *audit.Link) error {
	for _, finding := range report.Listed {
		terminal.Say(out, "%s", finding)
	}
	if report.More > 0 {
		terminal.Say(out, "and %d more", report.More)
	}
	if len(report.Listed) > 0 {
		return errors.New("the log is not as the hub wrote it: compare it with a backup")
	}
	terminal.Say(out, "The log is whole and unaltered: %d events, %d of them archived.", report.Head.Position, report.Archived)
	terminal.Say(out, "Head: %s", report.Head)
	if expected != nil {
		terminal.Say(out, "It continues the expected head at position %d.", expected.Position)
	}
	if report.Unsealed > 0 {
		terminal.Say(out, "Not sealed yet, so checked only for holes: the %d after that. A running hub seals them at once.", report.Unsealed)
	}
	if report.Erasures > 0 {
		terminal.Say(out, "Erasures on record that the hub has yet to carry out: %d.", report.Erasures)
	}
	return nil
}
