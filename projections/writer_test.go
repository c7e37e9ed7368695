package projections

import (
	"context"
	"fmt"
	"testing"
	"time"

	"millrace/domain"
	"millrace/outbox"
)

// appendOnly commits what has been added, and leaves the folding to the test.
func (s *script) appendOnly() []domain.Event {
	s.t.Helper()
	defer func() { s.unsent = nil }()
	return must(s.log.Append(s.t.Context(), outbox.Fence{}, s.unsent...))(s.t)
}

func (s *script) apply(fold *Fold, events []domain.Event) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	if err := fold.Apply(ctx, events, func(*domain.Event, *domain.Group) {}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *script) step(fold *Fold, writes bool) {
	s.t.Helper()
	if err := fold.step(s.t.Context(), writes); err != nil {
		s.t.Fatal(err)
	}
}

// crowd gives more groups something to remember than stay in memory.
func (s *script) crowd() []domain.Event {
	for i := range restingGroups + 1 {
		s.add(fmt.Sprint("customer-", i), 0, &domain.GroupReset{Next: "7"})
	}
	return s.appendOnly()
}

func TestAFollowerOfASlowWriterDropsGroupsAndCanSucceedIt(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	writer, follower := s.fold, must(NewStore(s.pool).Load(t.Context()))(t)
	config := s.appendOnly()
	s.apply(writer, config)
	s.step(writer, true)
	s.apply(follower, config)
	crowd := s.crowd()
	s.apply(follower, crowd)
	s.step(follower, false)
	s.accept("newcomer")
	more := s.appendOnly()
	s.apply(follower, more)
	s.step(follower, false)
	s.apply(writer, crowd)
	s.step(writer, true)
	s.step(follower, false)
	if follower.State.Group(domain.GroupKey{Flow: "orders", Name: "customer-1"}) != nil {
		t.Fatal("a follower that is always ahead of the writer keeps every group")
	}

	// The follower now reads rows that show events which it has not had yet.
	s.complete("customer-1", s.accept("customer-1"))
	first := s.appendOnly()
	s.add("customer-1", 0, &domain.GroupReset{Next: "9"})
	s.add("customer-1", 0, &domain.GroupPaused{})
	second := s.appendOnly()
	for _, events := range [][]domain.Event{more, first, second} {
		s.apply(writer, events)
	}
	s.step(writer, true)
	s.apply(follower, first)
	s.step(follower, true)
	s.apply(follower, second)
	s.accept("customer-2")
	s.apply(follower, s.appendOnly())
	s.step(follower, true)
	s.step(follower, true)
	if differences := s.differences(); follower.Written() != s.last || len(differences) > 0 {
		t.Errorf("the new writer has got to %d of %d, with the differences %+v", follower.Written(), s.last, differences)
	}
}

func TestAFoldNeedsNoWriterForGroupsThatTheTablesHaveLost(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	s.commit()
	// As if another node had written these, and had died in the crash that lost them.
	s.apply(s.fold, s.crowd())
	s.fold.take()
	s.fold.dropResting()

	s.accept("customer-1")
	s.apply(s.fold, s.appendOnly())
	if g := s.fold.State.Group(domain.GroupKey{Flow: "orders", Name: "customer-1"}); g.Next != "7" {
		t.Errorf("the group awaits %q", g.Next)
	}
	s.step(s.fold, true)
	if differences := s.differences(); len(differences) > 0 {
		t.Errorf("the tables differ: %+v", differences)
	}
}
