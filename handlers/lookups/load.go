// Package lookups loads value maps, and keeps each until the log says that it is stale.
package lookups

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"millrace/handlers/backends"
	"millrace/internal/config"
	"millrace/internal/lookup"
)

// Loaded is a lookup as it was at one moment.
type Loaded struct {
	lookup.Table
	Tables []string // those that its query read
}

// Load reads a lookup: from its file, or else through its backend's client.
func Load(ctx context.Context, l *config.Lookup, client backends.Client) (loaded Loaded, err error) {
	if l.File != "" {
		if loaded.Table, err = l.ReadFile(l.File); err != nil {
			return loaded, fmt.Errorf("its file cannot be read: %w", err)
		}
		return loaded, nil
	}
	got := client.Call(ctx, &backends.Request{Kind: config.KindSQL, Fields: backends.Fields{"statement": {l.Query}}})
	switch {
	case got.Failure != nil:
		return loaded, errors.New(got.Failure.Cause)
	case got.Cause != "":
		return loaded, errors.New(strings.TrimSpace(fmt.Sprintf("%s %.300s", got.Cause, got.Body)))
	}
	if loaded.Table, err = l.ReadJSON(got.Body); err != nil {
		return loaded, fmt.Errorf("the query's %w", err)
	}
	loaded.Tables = got.Changed
	return loaded, nil
}
