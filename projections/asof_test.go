package projections

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
)

// lists prints every list, reading each in small pages.
func lists(t *testing.T, v *Views) string {
	var text strings.Builder
	for _, state := range append(domain.GroupStates(), "") {
		for paging := (Paging{Limit: 7}); ; {
			page := must(v.Groups(t.Context(), GroupFilter{State: state}, paging))(t)
			fmt.Fprintln(&text, "groups", state, page)
			if paging.Cursor = page.Next; page.Next == "" {
				break
			}
		}
	}
	for paging := (Paging{Limit: 30}); ; {
		page := must(v.Inbox(t.Context(), InboxFilter{}, paging))(t)
		fmt.Fprintln(&text, "inbox", page)
		if paging.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	fmt.Fprintln(&text, must(v.Groups(t.Context(), GroupFilter{Flow: "orders", Group: "g3"}, Paging{Limit: 5}))(t))
	fmt.Fprintln(&text, must(v.Causes(t.Context(), InboxFilter{Backend: "erp"}, 10))(t))
	return text.String()
}

// stir makes one thing happen in a group.
func (s *script) stir(random *rand.Rand, name string) {
	g := s.fold.State.Group(domain.GroupKey{Flow: "orders", Name: name})
	switch choice := random.IntN(10); {
	case g == nil || choice < 3:
		s.accept(name)
	case g.BlockedBy() != nil && choice < 6:
		s.add(name, g.BlockedBy().Number, &domain.MessageDiscarded{})
	case g.BlockedBy() != nil:
		s.add(name, g.BlockedBy().Number, &domain.MessageRetried{Rerun: domain.Rerun{Version: 1}, Route: domain.RouteAhead})
	case g.PausedAt != 0:
		s.add(name, 0, &domain.GroupResumed{})
	case g.Active() == nil:
		s.add(name, 0, &domain.GroupPaused{})
	case choice < 5:
		s.fail(name, g.Active().Number, fmt.Sprint("cause ", random.IntN(3)), random.IntN(4) > 0)
	default:
		s.complete(name, g.Active().Number)
	}
}

// It moves the marks closer, so no other test may run beside it.
func TestAsOfEqualsThePresentOfThenAcrossMarksAndRestarts(t *testing.T) {
	defer func(apart domain.Position) { markPositions = apart }(markPositions)
	markPositions = journalPositions
	s, random := newScript(t), rand.New(rand.NewPCG(5, 1))
	views, shown, waited := NewViews(s.pool), map[domain.Position]string{}, map[domain.Position]int{}
	for round := 0; s.last < 3*markPositions+100; round++ {
		// The busy groups drift, so that some are known only from an earlier mark.
		first := int(s.last / 100)
		for _, i := range random.Perm(40)[:30] {
			s.stir(random, fmt.Sprint("g", first+i))
		}
		s.commit()
		if round%7 == 0 {
			s.restart()
		}
		if round%5 == 0 {
			shown[s.last] = lists(t, views)
			for m := range s.fold.State.Messages() {
				if m.State == domain.Pending && s.fold.State.Group(m.Key()).Active() != nil {
					waited[s.last]++
				}
			}
		}
	}
	for position, want := range shown {
		then := must(views.AsOf(t.Context(), position))(t)
		if got := lists(t, then); got != want {
			t.Fatalf("as of %d the lists are\n%s\nbut they were\n%s", position, got, want)
		}
		if _, waiting, _, err := then.Backends(t.Context()); err != nil || waiting["erp"] != waited[position] {
			t.Errorf("as of %d, %v wait (%v), want %d", position, waiting, err, waited[position])
		}
	}
	// A replay writes at other moments, so this shows that the past is as exact between two writes.
	if found := s.differences(); len(found) > 0 {
		t.Errorf("a replay differs: %v", found)
	}
}

func TestThePackedFormatsStayAsTheyAre(t *testing.T) {
	t.Parallel()
	var page journalPage
	line := groupLine{state: domain.StateBlocked, pending: 300, blockedBy: 17, next: "4", before: "6", spent: 1}
	page.addGroup(1030, domain.GroupKey{Flow: "f", Name: "g"}, line.pack(nil))
	page.addWaiting(1031, "erp", 300)
	_, standings := pack([]domain.Standing{{Number: 5, Turn: 7, Place: domain.Queued, Active: true, Ready: 7, ReadyAt: 300}})
	got := []string{hex.EncodeToString(page.groups), hex.EncodeToString(page.backends), hex.EncodeToString(standings), fmt.Sprint(markPositions)}
	if want := []string{"06016601671007626c6f636b6564ac02110134013601", "0703657270ac02", "230207ac02", "524288"}; !slices.Equal(got, want) {
		t.Errorf("the formats are %q, want %q", got, want)
	}
}

// BenchmarkAsOf looks back to just before a mark, with a large backlog and an inbox that has since been halved.
func BenchmarkAsOf(b *testing.B) {
	s := newScript(b)
	var failed []domain.Number
	for i := range 100_000 {
		failed = append(failed, s.accept(""))
		s.fail("", failed[i], fmt.Sprint("cause ", i%5), false)
	}
	for s.last < 2*markPositions-10_000 {
		for i := range 10_000 {
			s.accept(fmt.Sprint("customer-", i))
		}
	}
	position := s.last
	s.commit()
	for _, number := range failed[:len(failed)/2] {
		s.add("", number, &domain.MessageDiscarded{})
	}
	s.commit()
	s.execute(`ANALYZE millrace.messages, millrace.groups, millrace.past_entries, millrace.past_groups`)
	then, paging := must(NewViews(s.pool).AsOf(b.Context(), position))(b), Paging{Limit: 100}
	for name, list := range map[string]func(*testing.B){
		"inbox":   func(b *testing.B) { must(then.Inbox(b.Context(), InboxFilter{}, paging))(b) },
		"causes":  func(b *testing.B) { must(then.Causes(b.Context(), InboxFilter{}, paging.Limit))(b) },
		"groups":  func(b *testing.B) { must(then.Groups(b.Context(), GroupFilter{}, paging))(b) },
		"blocked": func(b *testing.B) { must(then.Groups(b.Context(), GroupFilter{State: domain.StateBlocked}, paging))(b) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				list(b)
			}
		})
	}
}
