package outbox

import (
	"errors"
	"sync"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/pgtest"
)

func alive(Process) bool { return false }

func TestADeposedNodeCannotAppend(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	first := must(log.Acquire(ctx, Process{PID: 1}, alive))(t)
	execute(t, log, `UPDATE millrace.nodes SET lease_until = 'infinity'`)
	_, err := log.Acquire(ctx, Process{PID: 2}, alive)
	if held, ok := errors.AsType[*HeldError](err); !ok || held.Holder.PID != 1 {
		t.Fatalf("a second node got %v", err)
	}
	execute(t, log, `UPDATE millrace.nodes SET lease_until = now()`)
	second := must(log.Acquire(ctx, Process{PID: 2}, alive))(t)
	if _, err := log.Append(ctx, first.Fence(), arrival("", "")); !errors.Is(err, ErrDeposed) {
		t.Errorf("the first node's append gave %v", err)
	}
	if err := first.Keep(ctx); !errors.Is(err, ErrDeposed) {
		t.Errorf("the first node's renewal gave %v", err)
	}
	if err := first.Release(ctx); err != nil {
		t.Fatal(err)
	}
	must(log.Append(ctx, second.Fence(), arrival("", "")))(t)
	if err := second.Release(ctx); err != nil {
		t.Fatal(err)
	}
	must(log.Acquire(ctx, Process{PID: 3}, alive))(t)
	events := follow(t, log, 0).wantRun(t, 1, 4)
	for position, want := range map[int]bool{1: false, 2: true, 4: false} {
		if taken := events[position-1].Data.(*domain.ShardsTaken); taken.Crashed != want {
			t.Errorf("takeover %d is %+v", position, taken)
		}
	}
}

func TestOneOfSeveralStandbysTakesOver(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "repeatable read"} {
		t.Run(isolation, func(t *testing.T) {
			ctx, log := t.Context(), openLog(t, databaseWithDefaults(t, isolation))
			// Holding the log's lock makes all of them see the shards free before any takes them.
			lock := must(log.pool.Begin(ctx))(t)
			must(lock.Exec(ctx, `SELECT millrace.lock_log()`))(t)
			outcomes := make([]error, 3)
			var standbys sync.WaitGroup
			for i := range outcomes {
				standbys.Go(func() { _, outcomes[i] = log.Acquire(ctx, Process{PID: i}, alive) })
			}
			for waiting := 0; waiting < len(outcomes); time.Sleep(5 * time.Millisecond) {
				err := lock.QueryRow(ctx, `
					SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
					WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()`).Scan(&waiting)
				if err != nil {
					t.Error(err)
					break
				}
			}
			if err := lock.Rollback(ctx); err != nil {
				t.Error(err)
			}
			standbys.Wait()
			winners := 0
			for _, err := range outcomes {
				if _, held := errors.AsType[*HeldError](err); err == nil {
					winners++
				} else if !held {
					t.Errorf("a standby got %v", err)
				}
			}
			if winners != 1 {
				t.Errorf("%d nodes took over", winners)
			}
		})
	}
}
