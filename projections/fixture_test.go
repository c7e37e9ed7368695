package projections

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/internal/pgtest"
	"millrace/migrations"
	"millrace/outbox"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// script writes a log by hand, with one flow of one step, and folds it as a hub would.
type script struct {
	t      testing.TB
	pool   *pgxpool.Pool
	log    *outbox.Log
	fold   *Fold
	last   domain.Position
	unsent []domain.Event
}

func newScript(t testing.TB) *script {
	pool := must(outbox.Connect(t.Context(), pgtest.Database(t), 8))(t)
	t.Cleanup(pool.Close)
	if err := migrations.Apply(t.Context(), pool); err != nil {
		t.Fatal(err)
	}
	s := &script{t: t, pool: pool, log: outbox.New(pool)}
	s.restart()
	plan := &domain.Plan{Digest: "1", Steps: []domain.PlanStep{{Name: "post", Backend: "erp"}}}
	s.add("", 0, &domain.ConfigApplied{Flows: map[string]*domain.Plan{"orders": plan}, Backends: []string{"erp"}})
	return s
}

func (s *script) restart() { s.fold = must(NewStore(s.pool).Load(s.t.Context()))(s.t) }

func (s *script) add(group string, number domain.Number, data domain.Data) {
	s.last++
	s.unsent = append(s.unsent, domain.Event{Flow: "orders", Group: group, Message: number, Data: data})
}

func (s *script) accept(group string) domain.Number {
	s.add(group, 0, &domain.MessageAccepted{Arrival: domain.Arrival{Version: 1, Bytes: 500}})
	return domain.Number(s.last)
}

func (s *script) complete(group string, number domain.Number) {
	s.add(group, number, &domain.StepSucceeded{Exchange: domain.Exchange{
		StepRef: domain.StepRef{Step: "post"}, Status: 200, ContentType: domain.JSONContent, Started: 1_800_000_000_123_456, Micros: 850,
	}})
	s.add(group, number, &domain.MessageCompleted{})
}

func (s *script) fail(group string, number domain.Number, cause string, hold bool) {
	s.add(group, number, &domain.MessageFailed{Failure: domain.Failure{Kind: domain.KindRejected, Backend: "erp", Cause: cause}, Hold: hold})
}

// traffic adds a message that completes to each of so many groups.
func (s *script) traffic(groups int) {
	first := domain.Number(s.last + 1)
	for i := range groups {
		s.accept(fmt.Sprint("customer-", i))
	}
	for i := range groups {
		s.complete(fmt.Sprint("customer-", i), first+domain.Number(i))
	}
}

// commit appends what has been added, folds it and writes the projections.
func (s *script) commit() {
	s.t.Helper()
	ctx := s.t.Context()
	for events := range slices.Chunk(s.unsent, 10_000) {
		if err := s.log.Maintain(ctx); err != nil {
			s.t.Fatal(err)
		}
		appended := must(s.log.Append(ctx, outbox.Fence{}, events...))(s.t)
		if err := s.fold.Apply(ctx, appended, func(*domain.Event, *domain.Group) {}); err != nil {
			s.t.Fatal(err)
		}
	}
	if err := s.fold.flush(ctx); err != nil {
		s.t.Fatal(err)
	}
	s.unsent = nil
}

func (s *script) execute(sql string) {
	s.t.Helper()
	must(s.pool.Exec(s.t.Context(), sql))(s.t)
}

func (s *script) differences() []Difference {
	s.t.Helper()
	return must(Compare(s.t.Context(), s.pool, s.log.Pages, nil))(s.t)
}
