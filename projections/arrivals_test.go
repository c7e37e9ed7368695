package projections

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/outbox"
)

// mixedTraffic fills the log with runs of every length, among them duplicates, conflicts and identities that are freed.
func (s *script) mixedTraffic(random *rand.Rand) {
	var open []domain.Event
	for range 40 {
		var events []domain.Event
		for range 1 + random.IntN(3) {
			flow, ids := fmt.Sprint("flow-", random.IntN(3)), []int{30, 1 << 30}[min(random.IntN(6), 1)]
			for range []int{1, 3, 150}[random.IntN(3)] {
				accepted := &domain.MessageAccepted{Digest: [16]byte{byte(random.IntN(2))}}
				events = append(events, domain.Event{Flow: flow, Group: fmt.Sprint(random.IntN(3)), ID: fmt.Sprint(random.IntN(ids)), Data: accepted})
			}
			events = append(events, domain.Event{Flow: flow, Group: "0", Data: &domain.GroupPaused{}})
			from := random.IntN(len(open) + 1)
			for _, e := range open[from:min(from+random.IntN(100), len(open))] {
				e.Data = []domain.Data{&domain.StepSkipped{}, &domain.MessageReturned{}}[random.IntN(2)]
				events = append(events, e)
			}
		}
		for _, e := range must(s.log.Append(s.t.Context(), outbox.Fence{}, events...))(s.t) {
			if domain.Position(e.Message) == e.Position {
				open = append(open, e)
			}
		}
	}
}

func (s *script) positions(condition string) []domain.Number {
	rows, _ := s.pool.Query(s.t.Context(), `SELECT position FROM millrace.events WHERE `+condition+` ORDER BY position`)
	return must(pgx.CollectRows(rows, pgx.RowTo[domain.Number]))(s.t)
}

func listed(t *testing.T, views *Views, filter MessageFilter, limit int) (numbers []domain.Number) {
	for paging := (Paging{Limit: limit}); ; {
		page := must(views.Messages(t.Context(), filter, paging))(t)
		for _, m := range page.Items {
			numbers = append(numbers, m.Number)
		}
		if paging.Cursor = page.Next; page.Next == "" {
			return numbers
		}
	}
}

func TestSearchesThroughRunsAndIdentitiesFindWhatAScanDoes(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	s.mixedTraffic(rand.New(rand.NewPCG(1, 2)))
	views := NewViews(s.pool)
	views.asOf = new(must(s.log.Head(t.Context()))(t))
	if len(s.positions(`type = 'message.duplicate'`)) == 0 || len(s.positions(`type = 'message.conflict'`)) == 0 || len(s.positions(`run = 64`)) == 0 {
		t.Fatal("the traffic lacks a case")
	}

	expectList := func(filter MessageFilter, condition string, limit int) {
		want := s.positions(`message = position AND ` + condition)
		for _, filter.NewestFirst = range []bool{false, true} {
			if got := listed(t, views, filter, limit); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%+v lists %v, want %v", filter, got, want)
			}
			slices.Reverse(want)
		}
	}
	for i := range 3 {
		expectList(MessageFilter{Flow: fmt.Sprint("flow-", i)}, fmt.Sprintf(`flow = 'flow-%d'`, i), 37)
		expectList(MessageFilter{ID: fmt.Sprint(i)}, fmt.Sprintf(`id = '%d'`, i), 4)
		expectList(MessageFilter{ID: fmt.Sprint(i), Group: "1"}, fmt.Sprintf(`id = '%d' AND "group" = '1'`, i), 4)
	}

	numbers := s.positions(`message = position AND position % 7 = 0`)
	for _, number := range numbers[:100] {
		var got []domain.Number
		for _, e := range must(s.log.History(t.Context(), number))(t) {
			got = append(got, domain.Number(e.Position))
		}
		if want := s.positions(fmt.Sprint(`message = `, number)); !slices.Equal(got, want) {
			t.Errorf("message %d has the events %v, want %v", number, got, want)
		}
	}
	all := must(s.log.Histories(t.Context(), numbers, *views.asOf+1))(t)
	if want := s.positions(`message % 7 = 0 AND type <> 'message.duplicate'`); len(all) != len(want) {
		t.Errorf("the histories have %d events, want %d", len(all), len(want))
	}

	// An archive can end in the middle of a run.
	end := s.positions(`run = 64 AND message = position`)[0] + 10
	s.execute(fmt.Sprintf(`INSERT INTO millrace.archives VALUES (1, %[1]d, '', ''); DELETE FROM millrace.events WHERE position <= %[1]d`, end))
	for i := range 3 {
		expectList(MessageFilter{Flow: fmt.Sprint("flow-", i)}, fmt.Sprintf(`flow = 'flow-%d'`, i), 37)
	}
}

func TestAnIDThatEveryGroupUsesIsFoundInOneGroupWithoutReadingTheOthers(t *testing.T) {
	s := newScript(t)
	var events []domain.Event
	for i := range 5000 {
		events = append(events, domain.Event{Flow: "orders", Group: fmt.Sprint("g", i), ID: "1", Data: &domain.MessageAccepted{}})
	}
	must(s.log.Append(t.Context(), outbox.Fence{}, events...))(t)
	s.execute(`ANALYZE`)
	var c conditions
	statement := MessageFilter{Flow: "orders", Group: "g4999", ID: "1"}.statement(&c, 0, 1<<40, 50)
	rows, _ := s.pool.Query(t.Context(), `EXPLAIN (ANALYZE, TIMING OFF, SUMMARY OFF, COSTS OFF) `+statement, c.values...)
	plan := strings.Join(must(pgx.CollectRows(rows, pgx.RowTo[string]))(t), "\n")
	if many := regexp.MustCompile(`.*loops=\d{4,}.*`).FindAllString(plan, -1); many != nil {
		t.Errorf("it reads the other groups' messages:\n%s", strings.Join(many, "\n"))
	}
}

func TestTheLaterEventsOfAnArchivedMessageAreFoundWhenTheArchiveEndsInTheirRun(t *testing.T) {
	s := newScript(t)
	arrival := must(s.log.Append(t.Context(), outbox.Fence{}, domain.Event{Flow: "orders", Data: &domain.MessageAccepted{}}))(t)[0]
	later := domain.Event{Flow: "orders", Message: arrival.Message, Data: &domain.StepSkipped{}}
	end := must(s.log.Append(t.Context(), outbox.Fence{}, later, later, later))(t)[0].Position
	s.execute(fmt.Sprintf(`INSERT INTO millrace.archives VALUES (1, %[1]d, '', ''); DELETE FROM millrace.events WHERE position <= %[1]d`, end))
	found, _, err := s.log.Search(t.Context(), outbox.Span{After: end, UpTo: end + 2}, domain.EventFilter{Message: arrival.Message}, 10)
	if err != nil || len(found) != 2 {
		t.Errorf("it finds %d of the 2 events in the database: %v", len(found), err)
	}
}
