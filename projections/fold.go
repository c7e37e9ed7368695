package projections

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"

	"millrace/domain"
	"millrace/internal/progress"
)

const (
	flushInterval = 400 * time.Millisecond
	checkInterval = time.Second
	retryPause    = 200 * time.Millisecond
)

// Fold is the state of the log in memory, with the projections written behind
// it. The engine decides on this very state, so each event is folded once.
type Fold struct {
	// Mutex guards State, and whatever its user derives from State.
	sync.Mutex
	State *domain.State
	// InUse, if set, keeps a group at rest in memory. It is called under the lock.
	InUse func(domain.GroupKey) bool

	store           *Store
	recorder        *recorder // guarded by the lock
	outdated        chan struct{}
	generation      [16]byte
	written         progress.Mark[domain.Position]
	changed, urgent chan struct{}

	// residence is held from finding a group missing until it is used, and to drop groups.
	residence sync.Mutex
	allGroups bool // no group has a row without also being in memory
	resting   map[domain.GroupKey]struct{}
}

// newFold takes a state that the store's tables show, with all of its groups.
func newFold(store *Store, state *domain.State) *Fold {
	f := &Fold{
		State: state, store: store, recorder: newRecorder(state), outdated: make(chan struct{}),
		allGroups: true, resting: map[domain.GroupKey]struct{}{},
		changed: make(chan struct{}, 1), urgent: make(chan struct{}, 1),
	}
	f.written.Advance(state.Position)
	return f
}

// Apply folds a page of events. Under the lock, it calls each after every
// event, with the group that changed, if one did.
func (f *Fold) Apply(ctx context.Context, events []domain.Event, each func(*domain.Event, *domain.Group)) error {
	defer signal(f.changed)
	keys := func(yield func(domain.GroupKey) bool) {
		for i := range events {
			if _, duplicate := events[i].Data.(*domain.MessageDuplicate); !duplicate && !yield(domain.KeyOf(&events[i])) {
				return
			}
		}
	}
	return f.With(ctx, keys, func() error {
		for i := range events {
			g, err := f.recorder.apply(&events[i])
			if err != nil {
				return f.store.blame(err)
			}
			each(&events[i], g)
		}
		return nil
	})
}

// With calls use under the lock, with the named groups in memory. It waits out an absent database.
func (f *Fold) With(ctx context.Context, keys iter.Seq[domain.GroupKey], use func() error) error {
	f.residence.Lock()
	defer f.residence.Unlock()
	missing := f.missing(keys)
	if len(missing) > 0 {
		if err := f.persist(ctx, func() error { return f.store.groups(ctx, missing) }); err != nil {
			return err
		}
	}
	f.Lock()
	defer f.Unlock()
	for key, record := range missing {
		f.State.Adopt(key, record)
	}
	return use()
}

func (f *Fold) missing(keys iter.Seq[domain.GroupKey]) map[domain.GroupKey]domain.GroupRecord {
	if f.allGroups {
		return nil
	}
	f.Lock()
	defer f.Unlock()
	missing := map[domain.GroupKey]domain.GroupRecord{}
	for key := range keys {
		if key.Name != "" && f.State.Group(key) == nil {
			missing[key] = domain.GroupRecord{}
		}
	}
	return missing
}

// Run writes the projections, a few times a second while events come, until ctx
// ends. If another writer gets in, it only closes [Fold.Outdated]: the state in
// memory still serves to record the calls that are running.
func (f *Fold) Run(ctx context.Context) error {
	if err := f.writeBehind(ctx); !errors.Is(err, ErrMoved) {
		return err
	}
	close(f.outdated)
	<-ctx.Done()
	return ctx.Err()
}

// Outdated is closed once the tables have been repaired, or written by anyone else, and must be loaded again.
func (f *Fold) Outdated() <-chan struct{} { return f.outdated }

func (f *Fold) writeBehind(ctx context.Context) error {
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	for {
		select {
		case <-f.changed:
		case <-check.C:
			if at, err := f.store.tables.stamp(ctx, f.store.pool, ""); err == nil && at.generation != f.generation {
				return ErrMoved
			}
			continue
		case <-ctx.Done():
			return ctx.Err()
		}
		rested := time.After(flushInterval)
		if err := f.flush(ctx); err != nil {
			return err
		}
		select {
		case <-rested:
		case <-f.urgent:
		case <-ctx.Done():
		}
	}
}

// Sync returns once the tables show everything that has been folded so far. It needs [Fold.Run].
func (f *Fold) Sync(ctx context.Context) error {
	f.Lock()
	position := f.State.Position
	f.Unlock()
	if f.written.Load() >= position {
		return nil
	}
	signal(f.changed)
	signal(f.urgent)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-f.outdated:
			cancel(ErrMoved)
		case <-ctx.Done():
		}
	}()
	if f.written.Await(ctx, position) != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (f *Fold) flush(ctx context.Context) error {
	f.Lock()
	changes, noted := f.State.TakeChanges(), f.recorder.take()
	f.Unlock()
	from := f.written.Load()
	if changes.Position == from {
		return nil
	}
	if err := f.persist(ctx, func() error { return f.store.write(ctx, stamp{f.generation, from}, changes, &noted) }); err != nil {
		return err
	}
	f.written.Advance(changes.Position)
	f.dropResting(changes.Groups)
	return nil
}

// dropResting forgets the groups at rest once there are too many. Their rows are current by now.
func (f *Fold) dropResting(written []domain.GroupSummary) {
	for _, g := range written {
		if g.AtRest {
			f.resting[g.Key] = struct{}{}
		} else {
			delete(f.resting, g.Key)
		}
	}
	if len(f.resting) <= restingGroups {
		return
	}
	f.residence.Lock()
	defer f.residence.Unlock()
	f.Lock()
	defer f.Unlock()
	for key := range f.resting {
		if f.InUse == nil || !f.InUse(key) {
			f.State.Release(key)
		}
	}
	f.allGroups, f.resting = false, map[domain.GroupKey]struct{}{}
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
