package outbox

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/pgtest"
)

func alive(Process) bool { return false }

func TestAnExpelledNodeCannotAppend(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	first, second := must(log.Join(ctx, Process{PID: 1}, alive))(t), must(log.Join(ctx, Process{PID: 2}, alive))(t)
	execute(t, log, `UPDATE millrace.nodes SET lease_until = now() + interval '1 hour'`)
	if nodes := must(second.Roster(ctx, 0))(t); len(nodes) != 2 {
		t.Fatalf("the nodes are %+v", nodes)
	}
	must(log.Append(ctx, first.Fence(), arrival("", "")))(t)
	execute(t, log, `UPDATE millrace.nodes SET lease_until = now()`)
	if nodes := must(second.Roster(ctx, 1))(t); len(nodes) != 1 || nodes[0].Epoch != second.Epoch {
		t.Fatalf("after the first lease has ended, the nodes are %+v", nodes)
	}
	if _, err := log.Append(ctx, first.Fence(), arrival("", "")); !errors.Is(err, ErrDeposed) {
		t.Errorf("the first node's append gave %v", err)
	}
	if err := first.Keep(ctx); !errors.Is(err, ErrDeposed) {
		t.Errorf("the first node's renewal gave %v", err)
	}
	if _, err := second.Roster(ctx, 2); !errors.Is(err, ErrRewound) {
		t.Errorf("a node that has seen more than the log has got %v", err)
	}
	must(log.Append(ctx, second.Fence(), arrival("", "")))(t)
}

func TestABatchIsRefusedIfWhatItRestsOnHasChanged(t *testing.T) {
	t.Parallel()
	message := func() domain.Event { return arrival("", "") }
	action := func() domain.Event { return domain.Event{Flow: "other", Data: &domain.FlowPaused{}} }
	config := func() domain.Event { return domain.Event{Data: &domain.ConfigApplied{}} }
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	lease := must(log.Join(ctx, Process{}, alive))(t)
	for _, c := range []struct {
		name          string
		between, then func() domain.Event
		quiet         []string
		want          error
	}{
		{"a message after a message", message, message, nil, nil},
		{"a message after an action", action, message, nil, nil},
		{"a message after a configuration", config, message, nil, ErrStale},
		{"an action after a message", message, action, nil, nil},
		{"an action after an action", action, action, nil, ErrStale},
		{"a configuration after an action", action, config, nil, ErrStale},
		{"a configuration after a message of a flow that it keeps", message, config, []string{"other"}, nil},
		{"a configuration after a message of a flow that it removes", message, config, []string{message().Flow}, ErrStale},
	} {
		seen := must(log.Append(ctx, Fence{}, message()))(t)[0]
		must(log.Append(ctx, Fence{}, c.between()))(t)
		b := newBatch(Seen{seen.Position, seen.Time}, lease.Fence(), []domain.Event{c.then()})
		b.quiet = c.quiet
		if err := log.send(ctx, b); !errors.Is(err, c.want) {
			t.Errorf("%s gave %v, want %v", c.name, err, c.want)
		}
	}
}

func TestALogThatHasGoneAnotherWayIsNoticed(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	lease := must(log.Join(ctx, Process{}, alive))(t)
	first := must(log.Append(ctx, Fence{}, arrival("", "")))(t)[0]
	last := must(log.Append(ctx, Fence{}, arrival("", "")))(t)[0]
	for _, other := range []domain.Event{first, last} {
		err := log.send(ctx, newBatch(Seen{other.Position, other.Time - 1}, lease.Fence(), []domain.Event{arrival("", "")}))
		if !errors.Is(err, ErrRewound) {
			t.Errorf("an append after another event %d gave %v", other.Position, err)
		}
	}
	feed := log.Feed(0, func(context.Context, []domain.Event) error { return nil })
	first.Time--
	if err := feed.offer(ctx, []domain.Event{first}); err != nil {
		t.Fatal(err)
	}
	if err := feed.Run(ctx); !errors.Is(err, ErrRewound) {
		t.Errorf("a feed that has seen another first event ended with %v", err)
	}
}

func TestNoRevisionOfTheLimitsIsLost(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "repeatable read"} {
		t.Run(isolation, func(t *testing.T) {
			ctx, log := t.Context(), openLog(t, databaseWithDefaults(t, isolation))
			lease := must(log.Join(ctx, Process{}, alive))(t)
			from, last := lease.Now().Add(time.Hour), domain.Time(0)
			var nodes sync.WaitGroup
			for range 20 {
				nodes.Go(func() {
					if err := lease.ShareLimits(ctx, func(l *domain.Limits) { l.Reserve("erp", time.Second, from) }); err != nil {
						t.Error(err)
					}
				})
			}
			nodes.Wait()
			err := lease.ShareLimits(ctx, func(l *domain.Limits) { last = l.Paces["erp"] })
			if err != nil || last != from.Add(20*time.Second) {
				t.Errorf("twenty turns of a second take %s; error %v", last.Sub(from), err)
			}
		})
	}
}
