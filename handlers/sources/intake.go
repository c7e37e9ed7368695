package sources

import (
	"context"
	"errors"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/outbox"
)

// A stream is cut into batches of about this size.
const (
	batchEvents = 4096
	batchBytes  = 4 << 20
)

// commitEvents is how much of a batch is committed at once, since every group waits for an append to end.
const commitEvents = 1024

// Intake takes one source's records into its flow. It waits while the flow is full or the hub's database
// is away, so its errors only mean that the poll must end: return them. It is not for concurrent use.
type Intake struct {
	runner    *runner
	converter *converter
	began     time.Time // of the first commit; or of the latest stream's, so that each file counts on its own
}

// Take returns once all the records are committed. faults[i] is nil unless record i went to the inbox as
// unreadable; either way it is safe to acknowledge. After an error, acknowledge none.
func (in *Intake) Take(ctx context.Context, records []Record) (faults []error, err error) {
	faults = make([]error, len(records))
	events := make([]domain.Event, 0, len(records))
	for i := range records {
		events, faults[i] = in.converter.appendEvents(events, &records[i])
	}
	return faults, in.commit(ctx, events)
}

// Stream takes any number of records in bounded memory, reading each batch while the one before is appended.
// After each batch, committed is told how many records are in so far. The records' first error ends the stream.
func (in *Intake) Stream(ctx context.Context, records iter.Seq2[Record, error], committed func(count int64) error) error {
	type batch struct {
		events []domain.Event
		upTo   int64
	}
	in.began = time.Time{}
	batches := make(chan batch)
	both, running := errgroup.WithContext(ctx)
	both.Go(func() error {
		for b := range batches {
			if err := in.commit(running, b.events); err != nil {
				return err
			}
			if err := committed(b.upTo); err != nil {
				return err
			}
		}
		return nil
	})
	both.Go(func() error {
		defer close(batches)
		next, size := batch{}, 0
		hand := func() error {
			select {
			case batches <- next:
				next.events, size = make([]domain.Event, 0, min(len(next.events), batchEvents)), 0
				return nil
			case <-running.Done():
				return running.Err()
			}
		}
		for record, err := range records {
			if err != nil {
				return err
			}
			next.events, _ = in.converter.appendEvents(next.events, &record)
			next.upTo++
			if size += len(record.Body); len(next.events) >= batchEvents || size >= batchBytes {
				if err := hand(); err != nil {
					return err
				}
			}
		}
		return hand()
	})
	return both.Wait()
}

func (in *Intake) commit(ctx context.Context, events []domain.Event) error {
	for r := in.runner; len(events) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.stopped() {
			return errStopped
		}
		offered := min(len(events), commitEvents)
		taken, err := intake.AcceptPrepared(r.engine, in.converter.flow, events[:offered])
		if err != nil && !errors.Is(err, outbox.ErrUnavailable) {
			return HubError{err}
		}
		in.noteProgress(ctx)
		if events = events[taken:]; taken < offered {
			sleep(ctx, roomInterval)
		}
	}
	return nil
}

// steadyTime is how long records must keep coming for a source to count as recovered before its
// poll ends. One whose polls fail just after their commit, as when a file cannot be moved, has not.
const steadyTime = 2 * time.Second

func (in *Intake) noteProgress(ctx context.Context) {
	if in.began.IsZero() {
		in.began = time.Now()
	}
	if time.Since(in.began) < steadyTime {
		in.runner.notePoll(ctx)
		return
	}
	in.runner.succeeded(ctx)
}

// roomInterval is how often a source looks for room in a full flow.
const roomInterval = 20 * time.Millisecond

// sleep waits, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
