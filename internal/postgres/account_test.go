package postgres

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func needRoot(t *testing.T) {
	t.Helper()
	if !isRoot() {
		t.Skip("needs root")
	}
	t.Parallel()
}

func TestAccountWithoutAPostgresUser(t *testing.T) {
	nobody, err := firstAccount([]string{"no-such-user", "root", "nobody"})
	if err != nil || nobody.uid == 0 {
		t.Errorf("got %v, %v", nobody, err)
	}
	if _, err := firstAccount([]string{"no-such-user"}); err == nil || !strings.Contains(err.Error(), "useradd") {
		t.Errorf("got %v", err)
	}
}

func TestRootKeepsToTheOwnerOfTheData(t *testing.T) {
	needRoot(t)
	nobody, err := firstAccount([]string{"nobody"})
	check(t, err)
	dir := t.TempDir()
	check(t, os.Mkdir(string(clusterIn(dir)), 0o700))
	check(t, nobody.own(string(clusterIn(dir))))

	server := start(t, small(dir))
	storeNote(t, server.URL())
	info, err := os.Stat(server.cluster.file(pidFileName))
	check(t, err)
	if ownerOf(info) != nobody {
		t.Errorf("the server runs as %v, want %v", ownerOf(info), nobody)
	}
}

func TestRootOpensDataThatItCopied(t *testing.T) {
	needRoot(t)
	original := start(t, small(t.TempDir()))
	storeNote(t, original.URL())
	check(t, original.Stop(t.Context()))
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(original.options.DataDir)))
	expectNote(t, start(t, small(copied)).URL())
}

func TestRootExplainsBinariesOutOfReach(t *testing.T) {
	needRoot(t)
	options := small(t.TempDir())
	options.BinDir = fakeInstallation(t, "16.1")
	check(t, os.Chmod(options.BinDir, 0o700))
	refused(t, options, "may not run", options.BinDir, "/opt")
}

// An ordinary user takes other paths through the package, so root runs the main tests again as one.
func TestAsAnOrdinaryUser(t *testing.T) {
	needRoot(t)
	nobody, err := firstAccount([]string{"nobody"})
	check(t, err)
	found := installed(t)
	program, err := os.ReadFile(os.Args[0])
	check(t, err)
	copied := filepath.Join(openFolder(t), "postgres.test")
	writeFile(t, copied, string(program), fs.ModePerm&^0o022)

	cmd := nobody.command(t.Context(), copied, "-test.v", "-test.run=AwkwardFolder|SecondHub|KilledHub/server")
	cmd.Env = []string{"PATH=" + found.dir + ":/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), "--- PASS") != 5 {
		t.Fatalf("%v\n%s", err, out)
	}
}
