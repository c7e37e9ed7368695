package projections

import (
	"context"
	"fmt"

	"millrace/domain"
	"millrace/outbox"
)

// replayStride is how many events a replay folds between two writes. It bounds
// both the finished messages in memory and the work that a kill loses.
const replayStride = 200_000

// replay folds the log up to a position, and writes the tables as it goes.
func (f *Fold) replay(ctx context.Context, source outbox.Pages, upTo domain.Position, progress func(done, total domain.Position)) (err error) {
	// The rules trust their events, and a replay may be of a log that was tampered with.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("event %d cannot follow those before it: %v", f.State.Position, cause)
		}
	}()
	if progress == nil {
		progress = func(_, _ domain.Position) {}
	}
	if f.State.Position >= upTo {
		return nil
	}
	progress(f.State.Position, upTo)
	err = source(ctx, f.State.Position, upTo, func(ctx context.Context, events []domain.Event) error {
		err := f.Apply(ctx, events, func(*domain.Event, *domain.Group) {})
		if err == nil && f.State.Position-f.baseline >= replayStride {
			err = f.flush(ctx)
		}
		if err == nil {
			progress(f.State.Position, upTo)
		}
		return err
	})
	if err != nil {
		return err
	}
	return f.flush(ctx)
}
