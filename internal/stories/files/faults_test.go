package files_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestAKillAtRow500Of1000LeavesExactly1000(t *testing.T) {
	bothKinds(t, func(t *testing.T, kind string) {
		latch := hubtest.NewLatch()
		s := newSite(t, kind, "", "capacity: 500,", func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
			latch.Wait(r)
			hubtest.Reply(w, http.StatusOK, "{}")
		})
		s.drop("a.csv", header+rows(1, 1000))
		s.Start()
		if flow := hubtest.AwaitItem(s.Hub, "/v1/flows", func(f wire.Flow) bool { return f.Accepted > 0 }); flow.Accepted != 500 {
			t.Fatalf("a flow with room for 500 took %d", flow.Accepted)
		}
		s.Kill()
		latch.Open()
		s.Start()
		s.awaitArchived(1)
		s.wantRows(1000)
	})
}

func TestKillsInMidStreamNeitherLoseNorDoubleARecord(t *testing.T) {
	bothKinds(t, func(t *testing.T, kind string) {
		const count = 9000 // more than two batches
		// Every message is parked, so that the test is spared its call.
		s := newSite(t, kind, "", "order: {by: '1', mode: window, window: 1h}, capacity: 5000,", nil)
		s.drop("a.csv", header+"short\n"+rows(1, count))
		s.Start()
		hubtest.AwaitItem(s.Hub, "/v1/flows", func(f wire.Flow) bool { return f.Accepted+f.Unreadable == 5000 })
		s.Kill()
		s.WriteFile("millrace.yaml", s.config("", "order: {by: '1', mode: window, window: 1h},"))
		s.Start()
		hubtest.AwaitItem(s.Hub, "/v1/flows", func(f wire.Flow) bool { return f.Duplicates > 0 || f.Accepted > 5000 })
		s.Kill()
		s.Start()
		s.awaitArchived(1)
		s.Act("/v1/flows/rows/pause", "") // an action returns once the lists are current
		if flow := hubtest.List[wire.Flow](s.Hub, "/v1/flows")[0]; flow.Accepted != count || flow.Unreadable != 1 || flow.Conflicts != 0 {
			t.Errorf("the flow counts %+v", flow.Counts)
		}
	})
}

func TestAFailedMoveDoublesNothingAndHoldsUpNoOtherFile(t *testing.T) {
	bothKinds(t, func(t *testing.T, kind string) {
		s := newSite(t, kind, `match: "*.csv",`, "", nil)
		s.drop("archive", "a file, where a folder should be")
		s.drop("a.csv", header+rows(1, 1000))
		s.Start()
		hubtest.WantText(t, s.awaitSource(wire.SourceSuspended).Cause, "move a.csv to the archive")
		s.drop("b.csv", header+rows(1001, 1002))
		s.AwaitCompleted("rows", 1002)
		s.must(os.Remove(s.path("archive")))
		s.awaitArchived(2)
		s.awaitSource(wire.SourceActive)
		s.wantRows(1002)
		s.WantNoEvents("message.duplicate")
	})
}

func TestPollingOutlastsAFlakyServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "sftp", "timeout: 2s,", "", nil)
	s.drop("a.csv", header+strings.Repeat("\n", 200_000)+rows(1, 100))
	ahead := time.Now().Add(time.Hour)
	s.must(os.Chtimes(s.path("a.csv"), ahead, ahead))
	s.server.Drop(20)
	s.server.StallAfter(100_000)
	s.Start()
	s.awaitArchived(1)
	s.wantRows(100)
	if source := s.awaitSource(wire.SourceActive); source.LastPoll == nil || source.Cause != "" || s.server.FaultsLeft() {
		t.Errorf("the source is %+v, and faults are left: %t", source, s.server.FaultsLeft())
	}
	if down, up := s.EventsOf("source.suspended"), s.EventsOf("source.resumed"); len(down) != 1 || len(up) != 1 {
		t.Errorf("one outage made the events %v and %v", down, up)
	}
	hubtest.Eventually(t, "one connection is left", func() bool { return s.server.Connections() == 1 })
	s.Act("/v1/sources/drop/suspend", "")
	hubtest.Eventually(t, "no connection is left", func() bool { return s.server.Connections() == 0 })
}
