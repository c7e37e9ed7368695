package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"millrace/internal/postgres"
)

const folderSubject = "data folder"

// Private checks the private PostgreSQL. It uses the server of a running hub, or
// else starts one for the moment: in a temporary folder, if there is no data yet.
func (d Database) Private(ctx context.Context, options postgres.Options) []Finding {
	folder := options.DataDir
	url, hasData, err := postgres.Running(folder)
	if err == nil && !hasData {
		err = writable(folder)
	}
	if err != nil {
		return []Finding{Fail(folderSubject, err.Error(), "Run as the folder's owner, or choose another with --data.")}
	}
	if url != "" {
		return append([]Finding{Pass(folderSubject, folder+", whose PostgreSQL is running")}, d.At(ctx, url)...)
	}
	found := Pass(folderSubject, folder+", with no hub running")
	if !hasData {
		found.Detail = folder + " has no data yet, so PostgreSQL was tried in a temporary folder"
		if options.DataDir, err = os.MkdirTemp("", "millrace-doctor-"); err != nil {
			return []Finding{Fail(folderSubject, err.Error(), "Set TMPDIR to a folder that can be written.")}
		}
		defer os.RemoveAll(options.DataDir)
	}
	server, err := postgres.Start(ctx, options)
	if err != nil {
		return []Finding{found, Fail("database", err.Error(), "Mend that, or use a PostgreSQL of your own with --database.")}
	}
	findings := append([]Finding{found}, d.At(ctx, server.URL())...)
	if err := server.Stop(context.WithoutCancel(ctx)); err != nil {
		findings = append(findings, Fail("database", err.Error(), "Start the hub, which adopts it."))
	}
	return findings
}

// writable asks it of a folder, or of the nearest above it that exists.
func writable(folder string) error {
	err := unix.Access(folder, unix.W_OK|unix.X_OK)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		return writable(parent)
	} else if err != nil {
		return fmt.Errorf("cannot write in %s: %w", folder, err)
	}
	return nil
}
