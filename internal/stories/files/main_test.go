package files_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// site is a hub whose source "drop" feeds the flow "rows", which calls one backend.
type site struct {
	*hubtest.Hub
	t       *testing.T
	folder  string
	server  *hubtest.SFTP // nil for a local folder
	backend *hubtest.Backend
	place   string
}

// bothKinds runs a story on a folder, and over SFTP.
func bothKinds(t *testing.T, story func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{"folder", "sftp"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			story(t, kind)
		})
	}
}

// newSite takes further keys of the source and of the flow, each followed by a comma. It does not start the hub.
func newSite(t *testing.T, kind, source, flow string, answer hubtest.Answer) *site {
	s := &site{t: t, folder: t.TempDir(), backend: hubtest.NewBackend(t, answer)}
	s.place = fmt.Sprintf("kind: folder, url: %q", s.folder)
	if kind == "sftp" {
		s.server = hubtest.NewSFTP(t)
		s.folder, s.place = s.server.Folder, s.server.Settings()
	}
	s.Hub = hubtest.New(t, s.config(source, flow))
	return s
}

func startSite(t *testing.T, kind, source, flow string) *site {
	s := newSite(t, kind, source, flow, nil)
	s.Start()
	return s
}

func (s *site) config(source, flow string) string {
	return fmt.Sprintf(`
sources:
  drop: {%s, %s flow: rows, poll: 20ms, settle: 100ms, suspend: {after: 2, wait: 50ms, max_wait: 100ms}}
backends:
  erp: {url: %q}
flows:
  rows: {%s steps: [{name: store, backend: erp}]}
`, s.place, source, s.backend.URL, flow)
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.folder, name) }

// drop makes a file appear whole.
func (s *site) drop(name, content string) {
	s.t.Helper()
	s.must(os.WriteFile(s.path(name+".part"), []byte(content), 0o600))
	s.must(os.Rename(s.path(name+".part"), s.path(name)))
}

// awaitArchived returns the contents of the archive, sorted, once it has so many files.
func (s *site) awaitArchived(count int) (contents []string) {
	s.t.Helper()
	var files []os.DirEntry
	hubtest.Eventually(s.t, fmt.Sprintf("the archive has %d files", count), func() bool {
		files, _ = os.ReadDir(s.path("archive")) // it may not be there yet
		return len(files) >= count
	})
	for _, file := range files {
		content, err := os.ReadFile(s.path("archive/" + file.Name()))
		s.must(err)
		contents = append(contents, string(content))
	}
	slices.Sort(contents)
	return contents
}

func (s *site) awaitSource(state wire.SourceState) wire.Source {
	s.t.Helper()
	return hubtest.AwaitItem(s.Hub, "/v1/sources", func(source wire.Source) bool { return source.State == state })
}

func (s *site) awaitInbox(count int) (entries []wire.Entry) {
	s.t.Helper()
	hubtest.Eventually(s.t, fmt.Sprintf("the inbox has %d entries", count), func() bool {
		entries = hubtest.List[wire.Entry](s.Hub, "/v1/inbox")
		return len(entries) == count
	})
	return entries
}

// delivered returns the messages' bodies, sorted, once so many are completed, and fails if the log has more.
func (s *site) delivered(count int) (bodies []string) {
	s.t.Helper()
	s.AwaitCompleted("rows", int64(count))
	if accepted := len(s.EventsOf("message.accepted")); accepted != count {
		s.t.Fatalf("%d messages were accepted, want %d", accepted, count)
	}
	keys := map[string]bool{} // a call that a kill cut off is repeated under its key
	for _, call := range s.backend.Calls() {
		if call.Method == http.MethodPost && !keys[call.Key()] {
			keys[call.Key()], bodies = true, append(bodies, call.Body)
		}
	}
	slices.Sort(bodies)
	return bodies
}

func (s *site) wantBodies(want ...string) {
	s.t.Helper()
	if got := s.delivered(len(want)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("the backend got %.2000q, want %.2000q", got, want)
	}
}

// wantRows expects each of rows(1, count) exactly once.
func (s *site) wantRows(count int) {
	s.t.Helper()
	var want []string
	for n := range count {
		want = append(want, fmt.Sprintf(`{"nr":"r%04d","name":"Lúcia"}`, n+1))
	}
	s.wantBodies(want...)
	s.WantNoEvents("message.unreadable", "message.conflict")
}

const header = "nr,name\n"

func rows(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, "r%04d,Lúcia\n", n)
	}
	return text.String()
}

// edit is the body of a retry with a corrected text.
func edit(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return `{"body": ` + string(quoted) + `}`
}
