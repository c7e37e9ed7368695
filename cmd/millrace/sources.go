package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"millrace/handlers/sources"
	"millrace/internal/client/show"
	"millrace/internal/config"
	"millrace/internal/doctor"
)

func sourcesCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("sources", "List sources; suspend or resume one", "millrace sources --follow"), show.Sources)
	for _, action := range []*cobra.Command{
		describe("suspend NAME", "Stop reading a source until it is resumed", `millrace sources suspend contacts --reason "the export is wrong"`),
		describe("resume NAME", "Read a suspended source again", "millrace sources resume contacts"),
	} {
		cmd.AddCommand(h.completing("sources", h.posting(action, named("sources"))))
	}
	return cmd
}

func sourceChecks(cfg *config.Config) (checks []doctor.Check) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
		checks = append(checks, func(ctx context.Context) []doctor.Finding {
			found, failure := sources.Check(ctx, cfg.Sources[name])
			if failure != nil {
				return []doctor.Finding{doctor.Fail("source "+name, failure.Cause, failure.Fix)}
			}
			return []doctor.Finding{doctor.Pass("source "+name, found)}
		})
	}
	return checks
}
