package order

import (
	"net/http"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const sequence = "order: {by: .n, mode: sequence}"

func sendTwoCustomersShuffled(s *story) {
	for i, order := range [][2]string{{"Lucia", "3"}, {"Phillip", "2"}, {"Lucia", "1"}, {"Phillip", "1"}, {"Lucia", "2"}, {"Phillip", "3"}} {
		if s.send(order[0], order[1]+`="`+order[1]+`"`); i == 2 {
			s.interrupt()
		}
	}
}

func TestSequenceOrdersEachCustomer(t *testing.T) {
	tell(t, sequence, func(s *story) {
		sendTwoCustomersShuffled(s)
		s.wantDelivered("Lucia", "1", "2", "3")
		s.wantDelivered("Phillip", "1", "2", "3")
		s.awaitGroup("Lucia", "idle 0 4 []")
	})
}

func TestSequenceCountsFromStartByIncrement(t *testing.T) {
	tell(t, "order: {by: .n, mode: sequence, start: -10, increment: 10}", func(s *story) {
		s.send("a", `20="\n 020 "`, "10=1e1")
		s.awaitGroup("a", "waiting 2 -10 [-10 0]")
		s.interrupt()
		s.send("a", "0=0.0", "-10")
		s.wantDelivered("a", "-10", "0", "10", "20")
	})
}

func TestSequenceCountsPastEveryMachineInteger(t *testing.T) {
	tell(t, "order: {by: .n, mode: sequence, start: 9223372036854775806}", func(s *story) {
		s.send("a", "9223372036854775809", "9223372036854775807", "9223372036854775806")
		s.awaitGroup("a", "waiting 1 9223372036854775808 [9223372036854775808]")
		s.interrupt()
		s.send("a", "9223372036854775808")
		s.wantDelivered("a", "9223372036854775806", "9223372036854775807", "9223372036854775808", "9223372036854775809")
		s.send("a", "far=1e40")
		s.Act(groupPath("a", "skip"), "")
		s.awaitGroup("a", "idle 0 10000000000000000000000000000000000000001 []")
	})
}

func TestAHeldGapClosesByItself(t *testing.T) {
	tell(t, "order: {by: .n, mode: sequence, gap_timeout: 50ms}", func(s *story) {
		numbers := s.send("a", "1", "5", "3")
		s.awaitEntry(domain.KindGap, numbers[2])
		s.awaitGroup("a", "waiting 2 2 [2]")
		s.interrupt()
		s.awaitReason(numbers[2], domain.WaitGap)
		s.send("b", "1")
		s.wantDelivered("b", "1")
		s.send("a", "2")
		s.awaitEntry(domain.KindGap, numbers[1])
		s.wantDelivered("a", "1", "2", "3")
		s.send("a", "4")
		s.wantDelivered("a", "1", "2", "3", "4", "5")
		s.awaitEmptyInbox()
	})
}

func TestAGapIsSkippedWhenItsTimeIsUp(t *testing.T) {
	tell(t, "order: {by: .n, mode: sequence, gap_timeout: 300ms, on_gap: skip}", func(s *story) {
		s.send("a", "9", "4", "5", "1")
		s.interrupt()
		s.wantDelivered("a", "1", "4", "5", "9")
		if skips := hubtest.List[wire.Event](s.Hub, "/v1/events?type=group.gap_skipped"); len(skips) != 2 {
			s.t.Errorf("the log has %d skips, want one for each run of missing numbers", len(skips))
		}
		s.awaitEntry(domain.KindLate, s.send("a", "2")[0])
	})
}

func TestSkipPassesTheNumbersBelowTheLowestParked(t *testing.T) {
	tell(t, sequence, func(s *story) {
		s.wantRefused(groupPath("a", "skip"), "", http.StatusConflict)
		s.send("a", "7", "4")
		s.awaitGroup("a", "waiting 2 1 [1 2 3]")
		s.Act(groupPath("a", "skip"), `{"reason": "never issued"}`)
		s.interrupt()
		s.awaitGroup("a", "waiting 1 5 [5 6]")
		s.wantDelivered("a", "4")
		skip := hubtest.List[wire.Event](s.Hub, "/v1/events?type=group.gap_skipped")[0]
		if skip.Actor != "local" || string(skip.Data) != `{"reason":"never issued","from":"1","before":"4"}` {
			s.t.Errorf("the skip is recorded as %s by %q", skip.Data, skip.Actor)
		}
	})
}

func TestALateMessageHoldsNothingAndARetryDeliversIt(t *testing.T) {
	tell(t, sequence, func(s *story) {
		s.send("a", "1", "3")
		late := s.send("a", "released=1", "parked=3", "below=0")
		for _, number := range late {
			s.awaitEntry(domain.KindLate, number)
		}
		s.interrupt()
		s.send("a", "2")
		s.wantDelivered("a", "1", "2", "3")
		s.Act(hubtest.MessagePath(late[1], "/retry"), "")
		s.Act(hubtest.MessagePath(late[0], "/discard"), "")
		s.Act(hubtest.MessagePath(late[2], "/resolve"), "")
		s.send("a", "4")
		s.wantDelivered("a", "1", "2", "3", "parked", "4")
		s.awaitEmptyInbox()
	})
}

func TestLateMessagesCanBeDeliveredAnyway(t *testing.T) {
	tell(t, "order: {by: .n, mode: sequence, on_late: deliver}", func(s *story) {
		s.send("a", "1", "2", "4")
		s.interrupt()
		s.AwaitState(s.send("a", "again=1")[0], domain.Completed)
		s.send("a", "3")
		s.wantDelivered("a", "1", "2", "again", "3", "4")
	})
}

func TestResetLetsARestartedCounterThrough(t *testing.T) {
	tell(t, sequence, func(s *story) {
		s.send("a", "1", "2", "3")
		s.wantDelivered("a", "1", "2", "3")
		for _, number := range s.send("a", "new2=2", "new1=1") {
			s.awaitEntry(domain.KindLate, number)
		}
		s.Act(groupPath("a", "reset"), `{"next": 1}`)
		s.interrupt()
		s.send("a", "new3=3")
		if result := hubtest.Decode[wire.BulkResult](s.t, s.Do(http.MethodPost, "/v1/inbox/retry?kind=late", ""), http.StatusOK); result.Count != 2 {
			s.t.Errorf("the retry gave %+v", result)
		}
		s.wantDelivered("a", "1", "2", "3", "new1", "new2", "new3")
	})
}

func TestResetForwardsMakesPassedMessagesLate(t *testing.T) {
	tell(t, sequence, func(s *story) {
		for _, body := range []string{"", `{"next": null}`, `{"next": "soon"}`, `{"next": 1.5}`, `{"next": [1]}`} {
			s.wantRefused(groupPath("a", "reset"), body, http.StatusUnprocessableEntity)
		}
		s.wantRefused(groupPath("a", "reset"), `{"nxt": 1}`, http.StatusBadRequest)
		s.Act(groupPath("new", "reset"), `{"next": "500"}`)
		numbers := s.send("a", "3", "11", "10")
		s.Act(groupPath("a", "reset"), `{"next": 10}`)
		s.interrupt()
		s.awaitEntry(domain.KindLate, numbers[0])
		s.wantDelivered("a", "10", "11")
		s.send("new", "500")
		s.wantDelivered("new", "500")
	})
}

func TestCancellingAParkedMessageLeavesNoGap(t *testing.T) {
	tell(t, sequence, func(s *story) {
		numbers := s.send("a", "2", "4")
		s.Act(hubtest.MessagePath(numbers[0], "/cancel"), "")
		s.AwaitState(numbers[0], domain.Cancelled)
		s.interrupt()
		s.awaitGroup("a", "waiting 1 1 [1 3]")
		s.send("a", "3", "1")
		s.wantDelivered("a", "1", "3", "4")
	})
}
