package files_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestAnUploadThatPausesOnARowBoundaryLosesNothing(t *testing.T) {
	bothKinds(t, func(t *testing.T, kind string) {
		s := startSite(t, kind, "", "")
		upload, err := os.Create(s.path("a.csv"))
		s.must(err)
		defer upload.Close()
		write := func(text string) {
			_, err := upload.WriteString(text)
			s.must(err)
		}
		write(header + rows(1, 5))
		s.awaitArchived(1)
		write(rows(6, 8))
		s.AwaitCompleted("rows", 8)
		s.Kill()
		write(rows(9, 10))
		s.Start()
		s.wantRows(10)
	})
}

func TestAnUploadThatGoesOnInANewFileLosesNothing(t *testing.T) {
	for name, rest := range map[string][]string{
		"from the start":      {header + rows(1, 8), header + rows(1, 10)},
		"from where it ended": {rows(6, 8), rows(9, 10)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, "folder", "", "")
			for i, part := range append([]string{header + rows(1, 5)}, rest...) {
				s.drop("a.csv", part)
				s.awaitArchived(i + 1)
			}
			s.wantRows(10)
		})
	}
}

func TestAnUploadThatPausesInsideAQuotedValueLosesNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	half := "nr,note\n1,plain\n2,\"two\n"
	s.drop("a.csv", half)
	s.awaitArchived(1)
	s.drop("a.csv", half+"lines\"\n3,last\n")
	s.awaitArchived(2)
	s.wantBodies(`{"nr":"1","note":"plain"}`, `{"nr":"2","note":"two\nlines"}`, `{"nr":"3","note":"last"}`)
}

func TestAFileIsKnownByItsContent(t *testing.T) {
	bothKinds(t, func(t *testing.T, kind string) {
		s := startSite(t, kind, "", "")
		first, second, then := "nr,name\n1,a\n2,b\n", "nr,name\n1,a\n2,c\n", time.Now().Add(-time.Hour)
		for i, content := range []string{first, second, first} {
			s.must(os.WriteFile(s.path(".new"), []byte(content), 0o600))
			s.must(os.Chtimes(s.path(".new"), then, then))
			s.must(os.Rename(s.path(".new"), s.path("a.csv")))
			s.awaitArchived(i + 1)
		}
		s.wantBodies(`{"nr":"1","name":"a"}`, `{"nr":"2","name":"b"}`, `{"nr":"1","name":"a"}`, `{"nr":"2","name":"c"}`)
		if got := s.awaitArchived(3); !slices.Equal(got, []string{first, first, second}) {
			t.Errorf("the archive holds %q", got)
		}
	})
}

func TestAnEmptyExportBetweenTwoOthersTakesNothingFromThem(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	for i, content := range []string{"nr,name", header + rows(1, 2), "nr,name", header + rows(3, 4), ""} {
		s.drop("daily.csv", content)
		s.awaitArchived(i + 1)
	}
	s.wantRows(4)
}

func TestOnlyMatchingAndMarkedFilesAreTaken(t *testing.T) {
	t.Parallel()
	s := newSite(t, "folder", `match: "*.csv", marker: .done,`, "", nil)
	left := []string{".hidden.csv", ".hidden.done", "b.csv", "c.done", "c.txt"}
	for _, name := range left {
		s.drop(name, header+rows(7, 9))
	}
	s.drop("A.CSV", header+rows(1, 2))
	s.drop("A.done", "")
	s.Start()
	s.wantRows(2)
	hubtest.Eventually(t, "only the file and its marker have gone", func() bool {
		entries, err := os.ReadDir(s.folder)
		return err == nil && slices.EqualFunc(entries, slices.Insert(slices.Clone(left), 2, "archive"), func(e os.DirEntry, name string) bool { return e.Name() == name })
	})
}

func TestFilesAreTakenOldestFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, "folder", "", "group: .name,", nil)
	for i, name := range []string{"c.csv", "a.csv", "b.csv"} {
		s.drop(name, strings.TrimSuffix(header+rows(i+1, i+1), map[string]string{"c.csv": "\n"}[name]))
		then := time.Now().Add(time.Duration(i-10) * time.Minute)
		s.must(os.Chtimes(s.path(name), then, then))
	}
	s.Start()
	if calls := s.backend.AwaitCalls(3); !slices.IsSortedFunc(calls, func(a, b hubtest.Call) int { return strings.Compare(a.Body, b.Body) }) {
		t.Errorf("the backend got %v", calls)
	}
}

// Under other ids, a file that was half read before an upgrade would be taken twice.
func TestTheIdsOfRecordsNeverChange(t *testing.T) {
	t.Parallel()
	s := startSite(t, "folder", "", "")
	s.drop("a.ndjson", "{}\n\n{\n")
	entry := s.awaitInbox(1)[0]
	m := hubtest.AwaitItem(s.Hub, "/v1/messages", func(m wire.Message) bool { return m.State == domain.Completed })
	if m.ID != "drop:a.ndjson@bcc101b616e85f5f:1" || entry.ID != "drop:a.ndjson@bcc101b616e85f5f:3!021fb596db81e6d0" {
		t.Errorf("the ids are %s and %s", m.ID, entry.ID)
	}
}
