package main

import (
	"context"

	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/client/show"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

func (h *hubFlags) inboxFilters() []filter {
	return []filter{
		h.flowFilter(), groupFilter, oneOf("kind", domain.Kinds()),
		{"backend", "only this `backend`", h.names("backends")},
		{"step", "only this `step`", cobra.NoFileCompletions},
		{"cause", "only this `cause`, exactly as `inbox causes` gives it", cobra.NoFileCompletions},
	}
}

func inboxCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("inbox", "List what needs a person; retry or discard in bulk",
		"millrace inbox", "millrace inbox causes", "millrace explain 17   # one entry, with its fix"), show.Inbox, append(h.inboxFilters(), asOfFilter)...)
	cmd.AddCommand(
		h.listing(describe("causes", "Count the entries by cause, each with its fix", "millrace inbox causes --flow orders"), show.Causes, append(h.inboxFilters(), asOfFilter)...),
		bulkCommand(h, describe("retry", "Retry every entry that matches", "millrace inbox retry --backend erp", "millrace inbox retry --kind exhausted --rate 50 --yes")),
		bulkCommand(h, describe("discard", "Discard every entry that matches", `millrace inbox discard --flow orders --kind late --reason "sent twice"`)),
	)
	return cmd
}

func bulkCommand(h *hubFlags, cmd *cobra.Command) *cobra.Command {
	var bulk wire.Bulk
	cmd.Long = cmd.Short + ". It counts them first, and asks.\nEntries of the kinds in_doubt, cleanup, conflict and late are taken only where --kind names them.\n" +
		"For one message, use `millrace messages " + cmd.Name() + " NUMBER`."
	given := registerFilters(cmd, h.inboxFilters())
	registerReason(cmd, &bulk.Action)
	cmd.Flags().IntVar(&bulk.Rate, "rate", 0, "at most this `many` entries a second (default: the hub's pace)")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return h.running(cmd, func(ctx context.Context, in invocation) error {
		q := given()
		bulk.InboxFilter = wire.InboxFilter{
			Flow: q.Get("flow"), Group: q.Get("group"), Backend: q.Get("backend"), Step: q.Get("step"), Kind: domain.Kind(q.Get("kind")), Cause: q.Get("cause"),
		}
		var confirm func(string) bool
		if !*yes {
			confirm = func(question string) bool { return terminal.Confirm(ctx, cmd.InOrStdin(), in.Err, question) }
		}
		return in.Bulk(ctx, cmd.Name(), bulk, confirm)
	})
}
