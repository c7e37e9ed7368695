package projections

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"millrace/domain"
	"millrace/outbox"
)

const (
	flushInterval = 400 * time.Millisecond
	checkInterval = time.Second
	syncInterval  = 20 * time.Millisecond
	retryPause    = 200 * time.Millisecond
)

// Run keeps the fold and the tables in step until ctx ends: it writes them a few
// times a second while [Fold.Writes], and otherwise watches another node do so. If
// they are repaired, it only closes [Fold.Outdated]: the state in memory still
// serves to record the calls that are running.
func (f *Fold) Run(ctx context.Context) error {
	if err := f.keepInStep(ctx); !errors.Is(err, ErrMoved) {
		return err
	}
	close(f.outdated)
	<-ctx.Done()
	return ctx.Err()
}

// Outdated is closed once the tables have been repaired, and must be loaded again.
func (f *Fold) Outdated() <-chan struct{} { return f.outdated }

// Written is how far the tables have got.
func (f *Fold) Written() domain.Position { return f.written.Load() }

func (f *Fold) keepInStep(ctx context.Context) error {
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	for wrote := false; ; {
		select {
		case <-f.changed:
		case <-check.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		rested := time.After(flushInterval)
		f.Lock()
		writes := f.Writes == nil || f.Writes()
		f.Unlock()
		if writes && !wrote {
			f.store.endFrozenWrite(ctx)
		}
		if err := f.persist(ctx, func() error { return f.step(ctx, writes) }); err != nil {
			return err
		}
		wrote = writes
		select {
		case <-rested:
		case <-f.urgent:
		case <-ctx.Done():
		}
	}
}

// step fails with [ErrMoved] only if the tables have been repaired.
func (f *Fold) step(ctx context.Context, writes bool) error {
	at, err := f.store.tables.stamp(ctx, f.store.pool, "")
	switch {
	case err != nil:
		return err
	case at.generation != f.generation:
		return ErrMoved
	}
	f.written.Advance(at.position)
	if at.position >= f.baseline {
		f.dropResting()
	}
	// With groups to drop, the baseline must stay put until a slow writer has reached it.
	if at.position > f.baseline || (at.position < f.baseline && !writes && len(f.resting) <= restingGroups) {
		f.take() // another node writes these changes
	}
	switch {
	case !writes || at.position > f.baseline:
		return nil
	case at.position < f.baseline:
		err = f.store.catchUp(ctx, f.baseline)
	}
	if err == nil {
		err = f.flush(ctx)
	}
	if errors.Is(err, ErrMoved) { // the next step finds out by whom
		signal(f.changed)
		return nil
	}
	return err
}

// catchUp brings the tables to the position from which a new writer knows the
// changes. That takes a second fold, of the tables as the last writer left them.
func (s *Store) catchUp(ctx context.Context, upTo domain.Position) error {
	behind, err := s.Load(ctx)
	if err != nil {
		return err
	}
	return behind.replay(ctx, outbox.New(s.pool).Pages, upTo, nil)
}

// endFrozenWrite is for a new writer. No time-out of the server reaches a client that froze in mid-statement.
func (s *Store) endFrozenWrite(ctx context.Context) {
	_, err := s.pool.Exec(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.relation = 'millrace.snapshot'::regclass AND l.mode = 'RowShareLock'
		  AND a.datname = current_database() AND a.xact_start < now() - interval '3 s'`)
	if err != nil {
		slog.Debug("cannot end the last writer's transaction", "error", err)
	}
}

// Sync returns once the tables show everything that has been folded so far. It needs [Fold.Run].
func (f *Fold) Sync(ctx context.Context) error {
	f.Lock()
	position := f.State.Position
	f.Unlock()
	for f.written.Load() < position {
		select {
		case <-f.outdated:
			return ErrMoved
		case <-ctx.Done():
			return ctx.Err()
		default:
		}
		signal(f.changed)
		signal(f.urgent)
		briefly, cancel := context.WithTimeout(ctx, syncInterval)
		_ = f.written.Await(briefly, position) // the loop looks again
		cancel()
	}
	return nil
}

// take returns what has changed since the baseline, and makes now the baseline.
func (f *Fold) take() (*domain.Changes, past) {
	f.Lock()
	changes, noted := f.State.TakeChanges(), f.recorder.take()
	f.Unlock()
	f.baseline = changes.Position
	for _, g := range changes.Groups {
		if g.AtRest {
			f.resting[g.Key] = struct{}{}
		} else {
			delete(f.resting, g.Key)
		}
	}
	return changes, noted
}

func (f *Fold) flush(ctx context.Context) error {
	from := stamp{f.generation, f.baseline}
	changes, noted := f.take()
	if changes.Position == from.position {
		return nil
	}
	if err := f.persist(ctx, func() error { return f.store.write(ctx, from, changes, &noted) }); err != nil {
		return err
	}
	f.written.Advance(changes.Position)
	f.dropResting()
	return nil
}

// persist repeats an operation until the database takes it. A replay is simply run again instead.
func (f *Fold) persist(ctx context.Context, operation func() error) error {
	for try := 0; ; try++ {
		err := operation()
		if err == nil || f.store.tables != live || errors.Is(err, ErrMoved) || ctx.Err() != nil {
			return err
		}
		if try%100 == 1 {
			slog.Warn("the projections are waiting for the database", "error", err)
		}
		time.Sleep(retryPause)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
