package postgres

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// fakeInstallation holds programs that can only tell their version.
func fakeInstallation(t *testing.T, version string) string {
	t.Helper()
	dir := openFolder(t)
	for _, program := range []string{"postgres", "initdb"} {
		writeFile(t, filepath.Join(dir, program), "#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n", 0o755)
	}
	return dir
}

// installed is the real server that these tests run on.
func installed(t *testing.T) binaries {
	t.Helper()
	runner, err := chooseAccount(clusterIn(t.TempDir()))
	check(t, err)
	found, err := (&Server{account: runner, log: discard}).findBinaries(t.Context(), noData)
	check(t, err)
	t.Cleanup(func() { check(t, found.release()) })
	return found
}

func TestSearchKeepsToTheDataVersion(t *testing.T) {
	t.Parallel()
	runner, err := chooseAccount(clusterIn(t.TempDir()))
	check(t, err)
	clientOnly, old := openFolder(t), fakeInstallation(t, "9.6.24")
	newest, older := fakeInstallation(t, "18beta1"), fakeInstallation(t, "15.4 (Debian 15.4-1)")
	server := &Server{account: runner, log: discard, options: withMirror(t, nil)}
	server.options.search = func(context.Context) []string { return []string{clientOnly, old, newest, older} }
	for major, want := range map[int]string{noData: newest, 18: newest, 15: older} {
		if found, err := server.findBinaries(t.Context(), major); err != nil || found.dir != want {
			t.Errorf("data of version %d: got %s, %v; want %s", major, found.dir, err, want)
		}
	}
}

func TestSearchAsksPgConfigThenPath(t *testing.T) {
	reported, links := openFolder(t), openFolder(t)
	target, err := filepath.EvalSymlinks(fakeInstallation(t, "16.1"))
	check(t, err)
	writeFile(t, filepath.Join(links, "pg_config"), "#!/bin/sh\necho "+reported+"\n", 0o755)
	check(t, os.Symlink(filepath.Join(target, "postgres"), filepath.Join(links, "postgres")))
	t.Setenv("PATH", links)
	if got := installedFolders(t.Context()); len(got) < 2 || !slices.Equal(got[:2], []string{reported, target}) {
		t.Errorf("got %v", got)
	}
}

func TestSettingThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	options := small(t.TempDir())
	options.BinDir = openFolder(t)
	refused(t, options, options.BinDir, "no program postgres", "--postgres-bin")

	version := clusterIn(options.DataDir).file("PG_VERSION")
	writeFile(t, version, "14\n", 0o600)
	options.BinDir = fakeInstallation(t, "17.2")
	refused(t, options, "holds PostgreSQL 17", "PostgreSQL 14, which wrote this data")
	_, err := os.Stat(version)
	check(t, err)
}
