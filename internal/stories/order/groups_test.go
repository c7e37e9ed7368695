package order

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestAPausedGroupKeepsItsOrderOfArrival(t *testing.T) {
	tell(t, "", func(s *story) {
		s.Act(groupPath("a", "pause"), "")
		s.wantRefused(groupPath("a", "pause"), "", http.StatusConflict)
		s.wantRefused(groupPath("a", "skip"), "", http.StatusConflict)
		s.wantRefused(groupPath("a", "reset"), `{"next": 1}`, http.StatusConflict)
		s.wantRefused("/v1/flows/order/groups/a/pause", "", http.StatusNotFound)
		first := s.send("a", "3", "1")[0]
		s.interrupt()
		s.send("a", "2")
		s.send("b", "1")
		s.wantDelivered("b", "1")
		s.awaitGroup("a", "paused 3 - []")
		s.awaitReason(first, domain.WaitPaused)
		s.wantDelivered("a")
		s.Act(groupPath("a", "resume"), "")
		s.wantDelivered("a", "3", "1", "2")
		s.wantRefused(groupPath("a", "resume"), "", http.StatusConflict)
	})
}

func TestAnyGroupCanBeNamedInAPath(t *testing.T) {
	tell(t, sequence, func(s *story) {
		names := []string{"12.345.678/0001-95", "São José", " a b ", "a//b/", "/", "100%", "a%2Fb", "a+b?c#d&e", "x/skip", "'\"\\", "日本", strings.Repeat("é", 256)}
		for _, name := range names {
			s.Act(groupPath(name, "pause"), "")
			s.send(name, "2")
		}
		s.interrupt()
		for _, name := range names {
			s.awaitGroup(name, "paused 1 1 [1]")
			s.Act(groupPath(name, "skip"), "")
			s.Act(groupPath(name, "resume"), "")
			s.wantDelivered(name, "2")
		}
		s.Act("/v1/flows/orders/groups/%2E%2E/pause", "")
		s.awaitGroup("..", "paused 0 1 []")
		s.wantRefused("/v1/flows/orders/groups/%00/pause", "", http.StatusNotFound)
		s.wantRefused("/v1/flows/orders/groups/%E9/pause", "", http.StatusNotFound)
	})
}

func TestMaxGroupsCountsOnlyRunningGroups(t *testing.T) {
	t.Parallel()
	var running atomic.Int32
	proceed := make(chan struct{})
	s := start(t, sequence+"\n    max_groups: 2", func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		if strings.HasPrefix(call.Path, "/blocked/") {
			hubtest.Reply(w, http.StatusUnprocessableEntity, "{}")
			return
		}
		if n := running.Add(1); n > 2 {
			t.Errorf("%d groups are running", n)
		}
		select {
		case <-proceed:
		case <-r.Context().Done():
		}
		running.Add(-1)
		hubtest.Reply(w, http.StatusOK, "{}")
	})
	s.send("waiting", "2")
	s.send("blocked", "1", "2")
	s.awaitGroup("blocked", "blocked 1 3 []")
	var last []domain.Number
	for i := range 6 {
		last = s.send(fmt.Sprint("group", i), "1", "2")
	}
	s.erp.AwaitCalls(3)
	s.awaitReason(last[0], domain.WaitPool)
	s.awaitReason(last[1], domain.WaitPredecessor)
	close(proceed)
	for i := range 6 {
		s.wantDelivered(fmt.Sprint("group", i), "1", "2")
	}
}
