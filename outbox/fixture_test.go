package outbox

import (
	"context"
	"slices"
	"sync"
	"testing"

	"millrace/domain"
	"millrace/internal/pgtest"
	"millrace/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func openLog(t *testing.T, url string) *Log {
	t.Helper()
	pool := must(Connect(t.Context(), url, 8))(t)
	t.Cleanup(pool.Close)
	if err := migrations.Apply(t.Context(), pool); err != nil {
		t.Fatal(err)
	}
	return New(pool)
}

func execute(t *testing.T, log *Log, sql string) {
	t.Helper()
	must(log.pool.Exec(t.Context(), sql))(t)
}

// arrival is a message whose digest is the start of its body.
func arrival(id, body string) domain.Event {
	accepted := new(domain.MessageAccepted)
	copy(accepted.Digest[:], body)
	return domain.Event{Flow: "orders", ID: id, Data: accepted, Body: []byte(body)}
}

// background runs work until the test ends.
func background(t *testing.T, work func(context.Context) error) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := work(t.Context()); t.Context().Err() == nil {
			t.Errorf("it ended early: %v", err)
		}
	})
	t.Cleanup(running.Wait)
}

// follower keeps what a feed gives it.
type follower struct {
	*Feed
	mu     sync.Mutex
	events []domain.Event
}

func follow(t *testing.T, log *Log, after domain.Position) *follower {
	f := new(follower)
	f.Feed = log.Feed(after, func(_ context.Context, events []domain.Event) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.events = append(f.events, events...)
		return nil
	})
	background(t, f.Run)
	return f
}

// wantRun checks that the follower got every position of a run once, in order, and returns those events.
func (f *follower) wantRun(t *testing.T, first, last domain.Position) []domain.Event {
	t.Helper()
	if head := must(f.log.Head(t.Context()))(t); head != last {
		t.Fatalf("the log ends at %d, want %d", head, last)
	}
	if err := f.Await(t.Context(), last); err != nil {
		t.Fatal(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, event := range f.events {
		if event.Position != first+domain.Position(i) {
			t.Fatalf("got position %d in place of %d", event.Position, first+domain.Position(i))
		}
	}
	if len(f.events) != int(last-first+1) {
		t.Fatalf("got %d events, want positions %d to %d", len(f.events), first, last)
	}
	return slices.Clone(f.events)
}

// undecided is an engine with nothing to decide.
type undecided struct{}

func (undecided) Decide() Decisions { return Decisions{} }
func (undecided) Refused()          {}
func (undecided) Committed()        {}

func startAppender(t *testing.T, log *Log) (*Appender, *follower) {
	f := follow(t, log, 0)
	a := log.Appender(f.Feed, Fence{})
	runAppender(t, a)
	return a, f
}

func runAppender(t *testing.T, a *Appender) {
	background(t, func(ctx context.Context) error { return a.Run(ctx, undecided{}) })
}

// databaseWithDefaults is a database whose sessions start at an isolation level, and without durable commits.
func databaseWithDefaults(t *testing.T, isolation string) string {
	t.Helper()
	url := pgtest.Database(t)
	pool := must(Connect(t.Context(), url, 1))(t)
	defer pool.Close()
	execute(t, New(pool), `
		ALTER ROLE CURRENT_USER SET synchronous_commit = off;
		ALTER ROLE CURRENT_USER SET default_transaction_isolation = '`+isolation+`'`)
	return url
}
