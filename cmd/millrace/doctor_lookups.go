package main

import (
	"context"
	"maps"
	"slices"

	"millrace/handlers/backends"
	"millrace/handlers/lookups"
	"millrace/internal/config"
	"millrace/internal/doctor"
	"millrace/internal/terminal"
)

func lookupChecks(cfg *config.Config) (checks []doctor.Check) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Lookups)) {
		checks = append(checks, func(ctx context.Context) []doctor.Finding {
			loaded, err := loadLookup(ctx, cfg.Lookups[name], cfg)
			if err != nil {
				return []doctor.Finding{doctor.Fail("lookup "+name, err.Error(), "Check its backend, and its query, key and value.")}
			}
			return []doctor.Finding{doctor.Pass("lookup "+name, terminal.Count(len(loaded.Table), "key", "keys"))}
		})
	}
	return checks
}

func loadLookup(ctx context.Context, l *config.Lookup, cfg *config.Config) (lookups.Loaded, error) {
	if l.Backend == "" {
		return lookups.Load(ctx, l, nil)
	}
	client, err := backends.Open(cfg.Backends[l.Backend])
	if err != nil {
		return lookups.Loaded{}, err
	}
	defer client.Close()
	return lookups.Load(ctx, l, client)
}
