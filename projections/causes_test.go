package projections

import (
	"reflect"
	"testing"

	"millrace/domain"
)

func TestKeptCountsEqualCountingAfresh(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	views := NewViews(s.pool)
	want := func(counts ...int) {
		t.Helper()
		s.commit()
		kept := must(views.Causes(t.Context(), InboxFilter{}, 10))(t)
		afresh := must(views.Causes(t.Context(), InboxFilter{UpTo: kept.Position}, 10))(t)
		var got []int
		for _, cause := range kept.Items {
			got = append(got, cause.Count)
		}
		if !reflect.DeepEqual(got, counts) || !reflect.DeepEqual(kept, afresh) {
			t.Fatalf("the causes are %+v, want the counts %v and %+v", kept, counts, afresh)
		}
	}
	fail := func(group, cause string) domain.Number {
		number := s.accept(group)
		s.fail(group, number, cause, false)
		return number
	}
	first, _, rare := fail("a", "common"), fail("b", "common"), fail("c", "rare")
	want(2, 1)
	s.add("a", first, &domain.MessageDuplicate{})
	s.add("d", fail("d", "passing"), &domain.MessageDiscarded{})
	want(2, 1)
	s.add("c", rare, &domain.MessageDiscarded{})
	want(2)
	if differences := s.differences(); len(differences) > 0 {
		t.Fatalf("a replay differs: %v", differences)
	}
}
