package projections

import (
	"context"
	"errors"
	"iter"
	"sync"

	"millrace/domain"
	"millrace/internal/progress"
)

// Fold is the state of the log in memory, with the projections written behind
// it. The engine decides on this very state, so each event is folded once.
type Fold struct {
	// Mutex guards State, and whatever its user derives from State.
	sync.Mutex
	State *domain.State
	// InUse, if set, keeps a group at rest in memory. It is called under the lock.
	InUse func(domain.GroupKey) bool
	// Writes, if set, says whether this fold is the one that writes the tables. It is called under the lock.
	Writes func() bool

	store           *Store
	recorder        *recorder // guarded by the lock
	outdated        chan struct{}
	generation      [16]byte
	baseline        domain.Position // what the state counts its changes from
	written         progress.Mark[domain.Position]
	changed, urgent chan struct{}

	// residence is held from finding a group missing until it is used, and to drop groups.
	residence sync.Mutex
	allGroups bool // no group has a row without also being in memory
	resting   map[domain.GroupKey]struct{}
	floor     domain.Position // rows of dropped groups are current only in tables that have got this far
}

// newFold takes a state that the store's tables show, with all of its groups.
func newFold(store *Store, state *domain.State) *Fold {
	f := &Fold{
		State: state, store: store, recorder: newRecorder(state), outdated: make(chan struct{}),
		baseline: state.Position, floor: state.Position, allGroups: true, resting: map[domain.GroupKey]struct{}{},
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
//
// On a node that is behind the writer, a group's row may show events still to come. They set
// its record to what the row has already, and no node decides for a group before it has them all.
func (f *Fold) With(ctx context.Context, keys iter.Seq[domain.GroupKey], use func() error) error {
	f.residence.Lock()
	defer f.residence.Unlock()
	missing := f.missing(keys)
	if len(missing) > 0 {
		if err := f.persist(ctx, func() error { return f.recall(ctx, missing) }); err != nil {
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

// recall reads the records of dropped groups. If the tables have lost them, it waits for no writer:
// that one may have died, and this node cannot succeed it while its fold stands still.
func (f *Fold) recall(ctx context.Context, missing map[domain.GroupKey]domain.GroupRecord) error {
	for {
		err := f.store.groups(ctx, missing, f.floor)
		if !errors.Is(err, errFallenBack) || f.store.tables != live {
			return err
		}
		if err := f.store.catchUp(ctx, f.floor); err != nil && !errors.Is(err, ErrMoved) {
			return err
		}
	}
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

// Waiting counts the pending messages in the groups whose next call is for a backend. It needs the lock.
func (f *Fold) Waiting(backend string) int { return f.recorder.waiting[backend] }

// dropResting forgets the groups at rest once there are too many. The tables must have reached the baseline.
func (f *Fold) dropResting() {
	if len(f.resting) <= restingGroups {
		return
	}
	f.residence.Lock()
	defer f.residence.Unlock()
	f.Lock()
	defer f.Unlock()
	kept := map[domain.GroupKey]struct{}{}
	for key := range f.resting {
		if f.InUse == nil || !f.InUse(key) {
			f.State.Release(key)
		}
		if f.State.Group(key) != nil {
			kept[key] = struct{}{}
		}
	}
	f.allGroups, f.resting, f.floor = false, kept, f.baseline
}
