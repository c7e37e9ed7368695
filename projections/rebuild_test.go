package projections

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/outbox"
)

// busyScript leaves a waiting message, a failed one, and one that has been discarded.
func busyScript(t *testing.T) *script {
	s := newScript(t)
	s.traffic(3)
	s.accept("waits")
	s.fail("held", s.accept("held"), "not UTF-8: \xff", true)
	gone := s.accept("gone")
	s.fail("gone", gone, "no", true)
	s.commit()
	s.add("gone", gone, &domain.MessageDiscarded{})
	s.commit()
	return s
}

func TestCompareNamesDamageAndRebuildRepairsIt(t *testing.T) {
	t.Parallel()
	s := busyScript(t)
	if found := s.differences(); len(found) > 0 {
		t.Fatalf("untouched projections differ: %v", found)
	}
	for _, c := range []struct {
		damage, named string
		loads         bool
	}{
		{`UPDATE millrace.groups SET pending = 7 WHERE name = 'held'`, "millrace.groups, flow orders, name held: pending is 7, and the log makes it 0", true},
		{`INSERT INTO millrace.plans VALUES ('other', 3, '{}')`, "millrace.plans, flow other, version 3: the log makes no such row", true},
		{`DELETE FROM millrace.past_entries`, "millrace.past_entries, opened 15, until 16: it is missing", true},
		{`UPDATE millrace.journal SET backends = ''`, "millrace.journal, page 0: backends is", true},
		{`DELETE FROM millrace.messages WHERE number = 12`, "millrace.messages, number 12: it is missing", false},
		{`UPDATE millrace.messages SET record = 'null'`, "number 12: record is null", false},
		{`UPDATE millrace.waiting SET standings = '\x80'`, "millrace.waiting, block 0, flow orders", false},
		{`TRUNCATE millrace.plans`, "millrace.plans, flow orders, version 1: it is missing", false},
		{`UPDATE millrace.snapshot SET position = 99`, "position is 99, and the log makes it 16", false},
		{`UPDATE millrace.snapshot SET position = 0`, "the log makes no such row", false},
		{`TRUNCATE millrace.snapshot`, "millrace.snapshot, its only row: it is missing", false},
		{`DROP TABLE millrace.groups, millrace.snapshot`, "run `millrace rebuild`", false},
	} {
		s.execute(c.damage)
		if report := fmt.Sprint(Compare(t.Context(), s.pool, s.log.Pages, nil)); !strings.Contains(report, c.named) {
			t.Errorf("after %s, Compare says %s", c.damage, report)
		}
		if _, err := NewStore(s.pool).Load(t.Context()); errors.Is(err, ErrDamaged) == c.loads {
			t.Errorf("after %s, Load says %v", c.damage, err)
		}
		if outcome := must(Rebuild(t.Context(), s.pool, s.log.Pages, nil))(t); outcome.Repaired == 0 || outcome.Position != s.last {
			t.Errorf("after %s, the outcome is %+v", c.damage, outcome)
		}
		if found := s.differences(); len(found) > 0 {
			t.Fatalf("after %s and a rebuild: %v", c.damage, found)
		}
	}
}

func TestAReplayNamesAnEventThatIsMissingOrImpossible(t *testing.T) {
	t.Parallel()
	s := busyScript(t)
	for _, c := range [][2]string{
		{`DELETE FROM millrace.events WHERE position = 9`, "event 9 is not in the log"},
		{`INSERT INTO millrace.events (position, time, version, type, flow, data) VALUES (9, now(), 1, 'flow.paused', 'none', '{}')`, "event 9 cannot follow"},
	} {
		s.execute(c[0])
		if _, err := Rebuild(t.Context(), s.pool, s.log.Pages, nil); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("after %s: %v", c[0], err)
		}
	}
}

func TestRebuildCarriesOnFromAnInterruptedOne(t *testing.T) {
	t.Parallel()
	s := busyScript(t)
	reached := s.last
	// The log grows as the first pass ends, and the second pass is cut off.
	passes, cut := 0, errors.New("cut off")
	_, err := Rebuild(t.Context(), s.pool, func(ctx context.Context, after, upTo domain.Position, consume outbox.Consumer) error {
		if passes++; passes > 1 {
			return cut
		}
		s.traffic(2)
		s.commit()
		return s.log.Pages(ctx, after, upTo, consume)
	}, nil)
	if !errors.Is(err, cut) {
		t.Fatalf("the first rebuild ended with %v", err)
	}
	if got, want := must(Rebuild(t.Context(), s.pool, s.log.Pages, nil))(t), (Rebuilt{From: reached, Position: s.last}); got != want {
		t.Errorf("the outcome is %+v, want %+v", got, want)
	}
}

func BenchmarkRebuild(b *testing.B) {
	s := newScript(b)
	for range 20 {
		s.traffic(10_000)
		s.commit()
	}
	for b.Loop() {
		if outcome := must(Rebuild(b.Context(), s.pool, s.log.Pages, nil))(b); outcome.Repaired > 0 {
			b.Fatalf("the outcome is %+v", outcome)
		}
	}
	b.ReportMetric(float64(b.N)*float64(s.last)/b.Elapsed().Seconds(), "events/s")
}
