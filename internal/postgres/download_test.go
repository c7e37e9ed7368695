package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// withMirror has nothing installed, and downloads from a local server. A nil handler answers 404.
func withMirror(t *testing.T, handler http.HandlerFunc) Options {
	t.Helper()
	if handler == nil {
		handler = http.NotFound
	}
	mirror := httptest.NewServer(handler)
	t.Cleanup(mirror.Close)
	options := small(t.TempDir())
	options.DownloadURL, options.CacheDir = mirror.URL, filepath.Join(openFolder(t), "cache")
	options.search = func(context.Context) []string { return nil }
	return options
}

func TestFailedDownloadSaysWhatToDo(t *testing.T) {
	t.Parallel()
	refused(t, withMirror(t, nil), "HTTP 404", "apt install postgresql", "--postgres-bin", "--database")
}

func TestAlteredDownloadIsRefused(t *testing.T) {
	t.Parallel()
	refused(t, withMirror(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "not the archive") }), "SHA-256 mismatch")
}

// No test can make an archive with the pinned checksum. So this one sees which archive is asked for, and then lays
// out the cache as the provider does after unpacking it, with links to the installed programs.
func TestDownloadOfTheDataVersionRuns(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 2)
	options := withMirror(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Path
		http.NotFound(w, r)
	})
	first := start(t, small(options.DataDir))
	storeNote(t, first.URL())
	check(t, first.Stop(t.Context()))
	version, ok := downloads[first.binaries.major]
	if !ok {
		t.Skipf("PostgreSQL %d has no download", first.binaries.major)
	}

	refused(t, options, "which wrote this data")
	request := <-asked
	if !strings.HasPrefix(request, fmt.Sprintf("/%s/postgresql-%s-", version, version)) {
		t.Fatalf("asked for %s", request)
	}

	archive := path.Base(request)
	name, checksum := strings.TrimSuffix(archive, ".tar.gz"), pinnedChecksum(t, archive)
	entry := filepath.Join(options.CacheDir, name+"-"+checksum[:16])
	bin := filepath.Join(entry, name, "bin")
	check(t, os.MkdirAll(bin, 0o700))
	writeFile(t, filepath.Join(entry, ".complete"), checksum, 0o600)
	for _, program := range []string{"postgres", "initdb"} {
		check(t, os.Symlink(filepath.Join(first.binaries.dir, program), filepath.Join(bin, program)))
	}
	second := start(t, options)
	expectNote(t, second.URL())
	if second.binaries.dir != bin || len(asked) > 0 {
		t.Errorf("ran from %s after %d more requests", second.binaries.dir, len(asked))
	}
}

func pinnedChecksum(t *testing.T, archive string) string {
	t.Helper()
	module, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/fergusstrange/embedded-postgres/v2").Output()
	check(t, err)
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "internal", "binaries", "manifest.json"))
	check(t, err)
	var manifest map[string]struct{ SHA256 string }
	check(t, json.Unmarshal(text, &manifest))
	return manifest[archive].SHA256
}
