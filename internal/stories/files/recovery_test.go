package files_test

import (
	"os"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestASourceRecoversBeforeALongPollEnds(t *testing.T) {
	t.Parallel()
	// The flow fills with parked messages, so the file is never finished.
	s := newSite(t, "folder", "", "order: {by: '1', mode: window, window: 1h}, capacity: 5,", nil)
	s.drop("a.csv", header+rows(1, 10))
	s.must(os.Rename(s.folder, s.folder+".away"))
	s.Start()
	s.awaitSource(wire.SourceSuspended)
	s.must(os.Rename(s.folder+".away", s.folder))
	s.awaitSource(wire.SourceActive)
	hubtest.AwaitItem(s.Hub, "/v1/flows", func(f wire.Flow) bool { return f.Accepted == 5 })
}
