package order

import (
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

const window = "order: {by: .n, mode: window, window: 1h}"

func TestAWindowOrdersEachCustomer(t *testing.T) {
	tell(t, window, func(s *story) {
		sendTwoCustomersShuffled(s)
		s.awaitGroup("Lucia", "waiting 3 - []")
		s.closeWindow()
		s.wantDelivered("Lucia", "1", "2", "3")
		s.wantDelivered("Phillip", "1", "2", "3")
	})
}

func TestAWindowComparesValuesNotTheirText(t *testing.T) {
	tell(t, window, func(s *story) {
		s.send("numbers", `d="10"`, `c="9"`, "f=9007199254740993", "e=9007199254740992", "a=-2", "g=1e30", "b=-1.5")
		s.send("decimals", "c=0.30000000000000001", "b=0.3", `d="1.10"`, "e=1.1", "a=0.25", "f=1.100")
		first := s.send("times", `c="2027-01-01T00:00:00.5Z"`, `d="2026-12-31T22:00:00-03:00"`, `b="2027-01-01T00:00:00Z"`, `a="2027-01-01T08:00:00+09:00"`)[0]
		s.awaitReason(first, domain.WaitWindow)
		s.interrupt()
		s.closeWindow()
		s.wantDelivered("numbers", "a", "b", "c", "d", "e", "f", "g")
		s.wantDelivered("decimals", "a", "b", "c", "d", "e", "f")
		s.wantDelivered("times", "a", "b", "c", "d")
	})
}

func TestAWindowEndsByItselfAndRemembersWhatItReleased(t *testing.T) {
	tell(t, "order: {by: .n, mode: window, window: 200ms}", func(s *story) {
		s.send("a", "20", "10")
		s.interrupt()
		s.wantDelivered("a", "10", "20")
		s.interrupt()
		late := s.send("a", "15", "tie=20")[0]
		s.awaitEntry(domain.KindLate, late)
		s.wantDelivered("a", "10", "20", "tie")
		s.Act(hubtest.MessagePath(late, "/retry"), "")
		s.wantDelivered("a", "10", "20", "tie", "15")
		s.Act(groupPath("a", "reset"), `{"next": 1}`)
		s.send("a", "2", "1")
		s.wantDelivered("a", "10", "20", "tie", "15", "1", "2")
	})
}

func TestAMessageCancelledInItsWindowIsNeverSent(t *testing.T) {
	tell(t, window, func(s *story) {
		s.Act(hubtest.MessagePath(s.send("a", "9", "2", "1")[0], "/cancel"), "")
		s.interrupt()
		s.closeWindow()
		s.wantDelivered("a", "1", "2")
		s.send("a", "3")
		s.wantDelivered("a", "1", "2", "3")
	})
}
