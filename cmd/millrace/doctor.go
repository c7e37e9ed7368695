package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"millrace/handlers/backends"
	"millrace/internal/client/show"
	"millrace/internal/config"
	"millrace/internal/doctor"
	"millrace/internal/postgres"
	"millrace/migrations"
	"millrace/outbox"
)

func doctorCommand() *cobra.Command {
	var (
		files    configFlags
		database databaseFlags
	)
	cmd := describe("doctor --config FILE", "Try the database and every backend and source, and say how to mend what fails",
		"millrace doctor", "millrace doctor --config hub.yaml --database postgres://hub@db/millrace")
	cmd.Long = cmd.Short + ".\nIt changes nothing, and can run beside the hub. HTTP backends get a HEAD request. It exits 1 on any failure."
	files.register(cmd.Flags())
	database.register(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print JSON, one finding a line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := files.loadOrLocal()
		if err != nil {
			return err
		}
		checks := []doctor.Check{database.check}
		for _, name := range slices.Sorted(maps.Keys(cfg.Backends)) {
			checks = append(checks, func(ctx context.Context) []doctor.Finding {
				return []doctor.Finding{checkBackend(ctx, cfg.Backends[name])}
			})
		}
		findings := doctor.Examine(cmd.Context(), slices.Concat(checks, lookupChecks(cfg), sourceChecks(cfg)))
		if *asJSON {
			for _, finding := range findings {
				show.Value(cmd.OutOrStdout(), finding)
			}
		} else {
			doctor.Print(cmd.OutOrStdout(), findings)
		}
		return doctor.Verdict(findings)
	}
	return cmd
}

func (d *databaseFlags) check(ctx context.Context) []doctor.Finding {
	database := doctor.Database{Connect: outbox.Connect, Schema: migrations.Newest()}
	if d.url != "" {
		return database.At(ctx, d.url)
	}
	return database.Private(ctx, postgres.Options{DataDir: d.data, BinDir: d.binaries})
}

func checkBackend(ctx context.Context, backend *config.Backend) doctor.Finding {
	subject := "backend " + backend.Name
	link, err := backends.Open(backend)
	if err != nil {
		return doctor.Fail(subject, err.Error(), "Correct the backend's settings.")
	}
	defer link.Close()
	if failure := link.Check(ctx); failure != nil {
		return doctor.Fail(subject, failure.Cause, failure.Fix)
	}
	return doctor.Pass(subject, link.Address()+" answers")
}
