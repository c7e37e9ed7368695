package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const oldestMajor = 14

// versionedFolders are where packages put servers that are not on PATH: Debian's, Red Hat's and Homebrew's.
var versionedFolders = []string{
	"/usr/lib/postgresql/[0-9][0-9]/bin",
	"/usr/pgsql-[0-9][0-9]/bin",
	"/opt/homebrew/opt/postgresql@[0-9][0-9]/bin",
	"/usr/local/opt/postgresql@[0-9][0-9]/bin",
}

// binaries is an installation of the server that the account can run.
type binaries struct {
	dir   string
	major int
	// endLease lets a download be pruned from the cache again.
	endLease func() error
}

func (b binaries) initdb() string   { return filepath.Join(b.dir, "initdb") }
func (b binaries) postgres() string { return filepath.Join(b.dir, "postgres") }

func (b binaries) release() error {
	if b.endLease == nil {
		return nil
	}
	return b.endLease()
}

// findBinaries takes the setting, else the first installation that fits the data's major version, else a download.
func (s *Server) findBinaries(ctx context.Context, major int) (binaries, error) {
	if s.options.BinDir != "" {
		found, err := inspect(ctx, s.account, s.options.BinDir, major)
		if err != nil {
			return binaries{}, fmt.Errorf("%w: point --postgres-bin at the bin folder of %s", err, wanted(major))
		}
		return found, nil
	}
	search := s.options.search
	if search == nil {
		search = installedFolders
	}
	var causes []error
	for _, dir := range search(ctx) {
		found, err := inspect(ctx, s.account, dir, major)
		if err == nil {
			return found, nil
		}
		causes = append(causes, err)
	}
	if ctx.Err() != nil {
		return binaries{}, context.Cause(ctx)
	}
	found, err := s.download(ctx, major)
	if err != nil {
		return binaries{}, fmt.Errorf("found no %s: install it (apt install postgresql, brew install postgresql), name its bin folder with --postgres-bin, or use a running server with --database\n%w",
			wanted(major), errors.Join(append(causes, err)...))
	}
	return found, nil
}

func wanted(major int) string {
	if major == noData {
		return fmt.Sprintf("PostgreSQL %d or later", oldestMajor)
	}
	return fmt.Sprintf("PostgreSQL %d, which wrote this data", major)
}

// installedFolders lists where a server may be, best first. pg_config also comes with the client alone.
func installedFolders(ctx context.Context) []string {
	var dirs []string
	add := func(dir string) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		add(strings.TrimSpace(string(out)))
	}
	if program, err := exec.LookPath("postgres"); err == nil {
		if target, err := filepath.EvalSymlinks(program); err == nil {
			add(filepath.Dir(target))
		}
	}
	for _, pattern := range versionedFolders {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		for _, dir := range slices.Backward(matches) {
			add(dir)
		}
	}
	return dirs
}

// inspect asks the server for its version as the account, which also proves that the account can run it.
func inspect(ctx context.Context, runner account, dir string, major int) (binaries, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return binaries{}, err
	}
	found := binaries{dir: dir}
	for _, program := range []string{found.postgres(), found.initdb()} {
		if _, err := exec.LookPath(program); err != nil {
			return binaries{}, fmt.Errorf("%s has no program %s", dir, filepath.Base(program))
		}
	}
	var complaints bytes.Buffer
	cmd := runner.command(ctx, found.postgres(), "--version")
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if errors.Is(err, fs.ErrPermission) {
		return binaries{}, fmt.Errorf("PostgreSQL runs as user %d, who may not run %s (move it where all users can, such as /opt)", runner.uid, found.postgres())
	} else if err != nil {
		return binaries{}, fmt.Errorf("run %s: %w: %s", found.postgres(), err, bytes.TrimSpace(complaints.Bytes()))
	}
	if _, err := fmt.Sscanf(string(out), "postgres (PostgreSQL) %d", &found.major); err != nil {
		return binaries{}, fmt.Errorf("%s gives its version as %q", found.postgres(), bytes.TrimSpace(out))
	}
	if found.major != major && (major != noData || found.major < oldestMajor) {
		return binaries{}, fmt.Errorf("%s holds PostgreSQL %d", dir, found.major)
	}
	return found, nil
}
