package audit

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const (
	future    = "2999-01-01"
	firstFile = "events-000000000001-000000000099.zst"
)

// startSmallShop has partitions of 100 positions.
func startSmallShop(t *testing.T) *shop {
	s := newShop(t)
	s.Database += "&millrace.partition_size=100"
	s.Start()
	return s
}

func (s *shop) archive(before string) []string {
	return []string{"archive", "--database", s.Database, "--before", before, "--to", filepath.Join(s.Folder, "archive")}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArchivedEventsLeaveTheDatabaseAndStillVerify(t *testing.T) {
	t.Parallel()
	s := startSmallShop(t)
	old, erased := s.complete("old", "plain"), s.complete("erased", "private", "X-Buyer", "private")
	s.Act(hubtest.MessagePath(erased, "/erase"), "")
	discard := func(id string) domain.Number {
		number := s.AwaitState(s.Send("orders", order(id, "refuse")), domain.Failed).Number
		s.Act(hubtest.MessagePath(number, "/discard"), "")
		return number
	}
	discard("early")
	s.fill("a", 70)
	late := discard("late")
	conn, head := s.connect(), s.verifies()

	run(t, 2, s.archive("yesterday"), "--before needs a date")
	run(t, 0, s.archive("2001-01-01"), "Nothing was archived", "the last of them is from")
	run(t, 0, s.archive(future), "Positions 1 to 99 are in", "Positions 100 to 199 are in", "still in use")
	if first := value[int](t, conn, `SELECT min(position) FROM millrace.events`); first != 200 || value[bool](t, conn, `SELECT to_regclass('millrace.events_000001') IS NOT NULL`) {
		t.Fatalf("the database starts at %d, or keeps a table", first)
	}
	if after := s.verifies("--expect", head); after != head {
		t.Errorf("the head was %s, and is %s", head, after)
	}

	s.Kill()
	s.Start()
	calls := len(s.backend.Calls())
	if receipt := s.SendAll("orders", order("old", "plain"))[0]; receipt.Status != wire.Duplicate || receipt.Number != old {
		t.Errorf("a resend is %+v", receipt)
	}
	wantProblem(t, s.Post("orders", order("old", "plain"), "Prefer", "wait=30"), http.StatusGone, "archived")
	wantProblem(t, s.Do(http.MethodGet, hubtest.MessagePath(old, ""), ""), http.StatusGone, "archived")
	for _, action := range []string{"/cancel", "/erase", "/retry"} {
		wantProblem(t, s.Do(http.MethodPost, hubtest.MessagePath(old, action), ""), http.StatusGone, "archived")
	}
	wantProblem(t, s.Do(http.MethodGet, "/v1/events?after=50", ""), http.StatusGone, "after 199")
	for _, path := range []string{"/v1/events", "/v1/events?after=199"} {
		if events := hubtest.List[wire.Event](s.Hub, path); events[0].Position != 200 {
			t.Errorf("%s starts at %d", path, events[0].Position)
		}
	}
	if page := hubtest.Decode[wire.List[wire.Message]](t, s.Do(http.MethodGet, "/v1/messages?state=discarded&limit=1", ""), http.StatusOK); len(page.Items) != 1 || page.Items[0].Number != late {
		t.Errorf("the discarded messages are %+v", page.Items)
	}
	s.complete("new", "plain")
	if flow := s.AwaitCompleted("orders", 73); flow.Completed != 73 || len(s.backend.Calls()) != calls+1 {
		t.Errorf("the flow is %+v, after %d more calls", flow, len(s.backend.Calls())-calls)
	}

	moved := filepath.Join(s.Folder, "moved")
	must(t, os.Rename(filepath.Join(s.Folder, "archive"), moved))
	run(t, 1, s.verify(), firstFile, "--archive")
	s.verifies("--archive", moved, "--expect", head)
	content, err := os.ReadFile(filepath.Join(moved, firstFile))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(moved, firstFile), content[:len(content)-1], 0o600))
	run(t, 1, s.verify("--archive", moved), firstFile+" is damaged")
}

func TestArchiveStopsAtWhatIsStillNeeded(t *testing.T) {
	t.Parallel()
	s := startSmallShop(t)
	conn := s.connect()
	failed := s.AwaitState(s.Send("orders", order("held", "refuse")), domain.Failed).Number
	s.Act("/v1/flows/orders/groups/cwaits/pause", "")
	waiting := s.Send("orders", order("waits", "plain"))
	s.fill("a", 40)
	s.AwaitCompleted("orders", 40)
	run(t, 0, s.archive(future), "Nothing was archived", fmt.Sprintf("message %d has not ended", failed))
	s.Act(hubtest.MessagePath(failed, "/discard"), "")
	run(t, 0, s.archive(future), "Nothing was archived", fmt.Sprintf("message %d has not ended", waiting))
	s.Act("/v1/flows/orders/groups/cwaits/resume", "")
	s.AwaitCompleted("orders", 41)

	// The follower is past the partition, but not past the ends of its messages.
	execute(t, conn, `INSERT INTO millrace.cursors VALUES ('slow', 105)`)
	run(t, 0, s.archive(future), "Nothing was archived", "follower slow")
	execute(t, conn, `DELETE FROM millrace.cursors; UPDATE millrace.events SET actor = 'nobody' WHERE position = 40`)
	run(t, 1, s.archive(future), "stay in the database", "position 40 was changed")
	execute(t, conn, `UPDATE millrace.events SET actor = NULL WHERE position = 40`)
	s.WriteFile(filepath.Join("archive", firstFile), "of another hub")
	run(t, 1, s.archive(future), "holds other events")
	must(t, os.Remove(filepath.Join(s.Folder, "archive", firstFile)))
	if left, _ := os.ReadDir(filepath.Join(s.Folder, "archive")); len(left) > 0 || s.Message(failed).State != domain.Discarded {
		t.Errorf("refusing has left %v", left)
	}
	run(t, 0, s.archive(future), "Positions 1 to 99")
	s.verifies()
}

func TestAnArchiveThatWaitsForABackupStallsNothingAndSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := startSmallShop(t)
	s.fill("a", 40)
	s.AwaitCompleted("orders", 40)
	backup, conn := s.connect(), s.connect()
	execute(t, backup, `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM millrace.events`)
	archiving := hubtest.Command(t, s.archive(future)...)
	must(t, archiving.Start())
	t.Cleanup(func() { _ = archiving.Process.Kill() })
	hubtest.Eventually(t, "the partition is being detached", func() bool {
		return value[bool](t, conn, `SELECT bool_or(inhdetachpending) FROM pg_inherits`)
	})
	s.fill("b", 5)
	wantProblem(t, s.Do(http.MethodPost, hubtest.MessagePath(3, "/cancel"), ""), http.StatusGone, "archived")
	run(t, 1, s.archive(future), "another `millrace archive`")
	must(t, archiving.Process.Kill())
	_ = archiving.Wait()
	hubtest.Eventually(t, "its sessions have ended", func() bool {
		execute(t, conn, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'ALTER TABLE%DETACH%'`)
		return !value[bool](t, conn, `
			SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND query ~ 'DETACH|partition_size FROM')`)
	})
	s.verifies()
	execute(t, backup, `COMMIT`)
	run(t, 0, s.archive(future), "still in use")
	if value[bool](t, conn, `SELECT to_regclass('millrace.events_000000') IS NOT NULL`) {
		t.Error("the partition is still there")
	}
	s.fill("c", 5)
	s.verifies()
}

func TestAGroupKeepsItsPlaceThroughAnArchiveAndARebuild(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Database += "&millrace.partition_size=100"
	s.WriteFile("millrace.yaml", fmt.Sprintf(shopConfig, s.backend.URL)+`
  numbered:
    id: .n
    order: {by: .n, mode: sequence}
    steps: [{name: book, backend: erp}]
`)
	s.Start()
	s.AwaitState(s.Send("numbered", `{"n":1}`), domain.Completed)
	s.fill("a", 40)
	s.AwaitCompleted("orders", 40)
	run(t, 0, s.archive(future), "Positions 1 to 99")
	s.Stop()
	moved := filepath.Join(s.Folder, "moved")
	must(t, os.Rename(filepath.Join(s.Folder, "archive"), moved))
	execute(t, s.connect(), `DELETE FROM millrace.groups`)
	run(t, 0, []string{"rebuild", "--database", s.Database, "--archive", moved})
	s.Start()
	s.AwaitState(s.Send("numbered", `{"n":2}`), domain.Completed)
	if calls := s.backend.Calls(); len(calls) != 42 || !strings.Contains(calls[41].Body, `"n":2`) {
		t.Errorf("there were %d calls", len(calls))
	}
	s.verifies("--archive", moved)
}

func TestAsOfAnArchivedPositionOutlastsARebuild(t *testing.T) {
	t.Parallel()
	s := startSmallShop(t)
	failed := s.AwaitState(s.Send("orders", order("held", "private, refuse")), domain.Failed)
	then := fmt.Sprint("?as_of=", failed.Events[len(failed.Events)-1].Position)
	s.Act(hubtest.MessagePath(failed.Number, "/discard"), "")
	s.Act(hubtest.MessagePath(failed.Number, "/erase"), "")
	lists := func() (shown string) {
		for _, list := range []string{"inbox", "inbox/causes", "groups", "backends"} {
			response := s.Do(http.MethodGet, "/v1/"+list+then, "")
			if response.Status != http.StatusOK || strings.Contains(string(response.Body), "private") {
				t.Fatalf("%s answers %d: %s", list, response.Status, response.Body)
			}
			shown += string(response.Body)
		}
		return shown
	}
	want := lists()
	hubtest.WantText(t, want, `"id":"held"`, `"blocked"`)
	s.fill("a", 40)
	s.AwaitCompleted("orders", 40)
	run(t, 0, s.archive(future), "Positions 1 to 99")
	if got := lists(); got != want {
		t.Errorf("after the archive:\n%s\nwant:\n%s", got, want)
	}
	s.Stop()
	conn := s.connect()
	execute(t, conn, `TRUNCATE millrace.past_entries, millrace.journal, millrace.past_backends`)
	run(t, 0, []string{"rebuild", "--database", s.Database})
	s.Start()
	if got := lists(); got != want {
		t.Errorf("after the rebuild:\n%s\nwant:\n%s", got, want)
	}
	if found := holders(t, conn, "private"); found != nil {
		t.Errorf("the rebuild has brought content back to %v", found)
	}
}
