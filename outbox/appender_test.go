package outbox

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/pgtest"
)

func TestALostReplyAppendsOnce(t *testing.T) {
	t.Parallel()
	proxy := pgtest.Proxy(t, pgtest.Database(t))
	a, f := startAppender(t, openLog(t, proxy.URL()))
	lost := proxy.LoseReply([]byte("needle"))
	events := []domain.Event{arrival("", "needle"), arrival("1", "a"), arrival("1", "a"), arrival("1", "b")}
	if err := a.Submit(0, events); err != nil {
		t.Fatal(err)
	}
	<-lost
	types, numbers := []domain.EventType{"message.accepted", "message.accepted", "message.duplicate", "message.conflict"}, []domain.Number{1, 2, 2, 4}
	for i, published := range f.wantRun(t, 1, 4) {
		for _, event := range []domain.Event{events[i], published} {
			if event.Data.Type() != types[i] || event.Message != numbers[i] {
				t.Errorf("event %d is %s of message %d, want %s of %d", i+1, event.Data.Type(), event.Message, types[i], numbers[i])
			}
		}
	}
}

func TestOneRefusedSubmissionFailsNoOther(t *testing.T) {
	t.Parallel()
	for name, loseReply := range map[string]bool{"refusal": false, "refusal whose reply is lost": true} {
		t.Run(name, func(t *testing.T) {
			proxy := pgtest.Proxy(t, pgtest.Database(t))
			log := openLog(t, proxy.URL())
			f := follow(t, log, 0)
			var shared []*submission
			for _, id := range []string{"before", "needle\x00", "after"} {
				shared = append(shared, &submission{events: []domain.Event{arrival(id, "")}, done: make(chan error, 1)})
			}
			if loseReply {
				proxy.LoseReply([]byte("needle"))
			}
			a := log.Appender(f.Feed, Fence{})
			a.waiting = slices.Clone(shared)
			runAppender(t, a)
			before, refused, after := <-shared[0].done, <-shared[1].done, <-shared[2].done
			if before != nil || after != nil || refused == nil || IsOutage(refused) {
				t.Fatalf("the answers are %v, %v and %v", before, refused, after)
			}
			if events := f.wantRun(t, 1, 2); events[0].ID != "before" || events[1].ID != "after" || !a.Available() {
				t.Errorf("the log has %+v; available: %t", events, a.Available())
			}
		})
	}
}

func TestAnOutageRefusesSubmissionsUntilItEnds(t *testing.T) {
	t.Parallel()
	proxy := pgtest.Proxy(t, pgtest.Database(t))
	a, f := startAppender(t, openLog(t, proxy.URL()))
	submit := func() error { return a.Submit(0, []domain.Event{arrival("1", "")}) }
	proxy.Cut()
	if err := submit(); !errors.Is(err, ErrUnavailable) || a.Available() {
		t.Fatalf("the answer is %v; available: %t", err, a.Available())
	}
	proxy.Restore()
	for errors.Is(submit(), ErrUnavailable) {
		time.Sleep(10 * time.Millisecond)
	}
	// The first try may or may not have been committed in the end.
	if events := f.wantRun(t, 1, f.Position()); len(events) == 0 || len(events) > 2 || events[len(events)-1].Message != 1 {
		t.Errorf("the log has %+v", events)
	}
}

func TestRivalWritersShareOneOrderWhateverTheDefaults(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "repeatable read", "serializable"} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			url := databaseWithDefaults(t, isolation)
			log := openLog(t, url)
			execute(t, log, `ALTER TABLE millrace.heads ADD durable boolean DEFAULT current_setting('synchronous_commit') <> 'off' CHECK (durable)`)
			const nodes, senders, ids = 2, 3, 40
			var (
				followers []*follower
				sending   sync.WaitGroup
			)
			for range nodes {
				a, f := startAppender(t, openLog(t, url))
				followers = append(followers, f)
				for range senders {
					sending.Go(func() {
						for id := range ids {
							if err := a.Submit(0, []domain.Event{arrival(strconv.Itoa(id), "")}); err != nil {
								t.Error(err)
							}
						}
					})
				}
			}
			sending.Wait()
			for _, f := range followers {
				events := f.wantRun(t, 1, nodes*senders*ids)
				accepted := slices.DeleteFunc(events, func(e domain.Event) bool { return e.Data.Type() == "message.duplicate" })
				if len(accepted) != ids {
					t.Errorf("%d messages were accepted, want %d", len(accepted), ids)
				}
			}
		})
	}
}

func TestARestoredDatabaseIsNoticed(t *testing.T) {
	t.Parallel()
	log := openLog(t, pgtest.Database(t))
	if err := log.send(t.Context(), newBatch(Seen{Position: 7}, Fence{}, []domain.Event{arrival("", "")})); !errors.Is(err, ErrRewound) {
		t.Errorf("the error is %v", err)
	}
}
