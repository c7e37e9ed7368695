package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/client/show"
	"millrace/internal/export"
)

func (h *hubFlags) eventFilters() []filter {
	return []filter{
		{"after", "only those after this `position`", cobra.NoFileCompletions},
		{"type", "only these `types`, separated by commas; 'message.*' is all that begin so", choices(domain.EventTypes())},
		h.flowFilter(),
		{"message", "only those of this message's `number`", cobra.NoFileCompletions},
		{"actor", "only those that this token's `name` asked for", cobra.NoFileCompletions},
		{"since", "only those at or after this `time`, such as 2026-03-01T00:00:00-03:00", cobra.NoFileCompletions},
		{"until", "only those before this `time`", cobra.NoFileCompletions},
	}
}

func exportCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := describe("export", "Write the log as NDJSON, CloudEvents or CSV",
		"millrace export --format csv --flow invoices --since 2026-03-01T00:00:00Z > march.csv", "millrace export --message 17 --bodies")
	h.register(cmd)
	format := filter{"format", "`format`: ndjson (the default), cloudevents or csv", choices(export.Formats())}
	given := registerFilters(cmd, append(h.eventFilters(), format))
	bodies := cmd.Flags().Bool("bodies", false, "include documents and replies")
	return h.running(cmd, func(ctx context.Context, in invocation) error {
		query := given()
		if in.JSON && query.Get("format") == string(export.CSV) {
			return usage("--json and --format csv cannot be used together")
		}
		query.Set("bodies", strconv.FormatBool(*bodies))
		return in.Client.Export(ctx, query, in.Out)
	})
}

func subscriptionsCommand() *cobra.Command {
	return new(hubFlags).family(describe("subscriptions", "Show how far each subscription has got, and what holds it up",
		"millrace subscriptions --follow"), show.Subscriptions)
}
