package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/domain"
)

const (
	appendTimeout = 20 * time.Second // and more for a large batch
	retryPause    = 200 * time.Millisecond
	spareEvents   = 16 << 10 // the largest buffer that is used again
)

// commit returns once the decisions are committed and published, however long the database is away.
func (a *Appender) commit(ctx context.Context, known Seen, decisions Decisions, submissions []*submission) error {
	events := append(a.spare, decisions.Events...)
	for _, s := range submissions {
		events = append(events, s.events...)
	}
	a.spare = nil
	defer a.recycle(events)
	b := newBatch(known, a.fence, events)
	b.quiet = decisions.Quiet
	inDoubt := false // whether a try may have committed
	for try := 1; ; try++ {
		err := a.send(ctx, b)
		switch {
		case err == nil:
			return a.publish(ctx, b.events, len(decisions.Events), submissions)
		case errors.Is(err, ErrStale):
			return a.catchUp(ctx, submissions)
		case errors.Is(err, ErrDeposed) || errors.Is(err, ErrRewound) || ctx.Err() != nil:
			return err
		case blamesContent(err): // every earlier try met the same refusal, so none has committed
			a.reopen()
			return a.isolate(ctx, known, decisions, submissions, err)
		}
		inDoubt = inDoubt || mayHaveCommitted(err)
		if try == 1 { // most often one stale connection, and its siblings are no better
			a.log.pool.Reset()
			continue
		}
		if try == 2 {
			slog.Error("cannot append to the log; intake is refused until the database is back", "error", err)
			a.refuse(ErrUnavailable)
			tell(submissions, ErrUnavailable)
		}
		if !inDoubt {
			b.events, submissions = b.events[:len(decisions.Events)], nil
		}
		if !sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
}

// catchUp reads what made a batch stale. Should the database go away meanwhile, the next try is merely stale again.
func (a *Appender) catchUp(ctx context.Context, submissions []*submission) error {
	a.reopen()
	reading, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	_ = a.feed.CatchUp(reading)
	tell(submissions, ErrStale)
	return ErrStale
}

func (a *Appender) recycle(events []domain.Event) {
	if clear(events); cap(events) <= spareEvents {
		a.spare = events[:0]
	}
}

func (a *Appender) send(ctx context.Context, b *batch) error {
	allowance := time.Duration(len(b.events)/1000+bodyBytes(b.events)>>20) * time.Second
	ctx, cancel := context.WithTimeout(ctx, appendTimeout+allowance)
	defer cancel()
	return a.log.send(ctx, b)
}

func (a *Appender) publish(ctx context.Context, events []domain.Event, decisions int, submissions []*submission) error {
	if err := a.feed.offer(ctx, events); err != nil {
		return err
	}
	a.reopen()
	events = events[decisions:]
	for _, s := range submissions {
		if !s.told {
			copy(s.events, events)
		}
		events = events[len(s.events):]
		s.tell(nil)
	}
	return nil
}

// isolate appends each part of a refused batch alone, so that one sender's content fails nobody else.
func (a *Appender) isolate(ctx context.Context, known Seen, decisions Decisions, submissions []*submission, refusal error) error {
	switch {
	case len(submissions) == 0:
		return fmt.Errorf("append decisions: %w", refusal)
	case len(submissions) == 1 && len(decisions.Events) == 0:
		submissions[0].tell(fmt.Errorf("the database refused these messages: %w", refusal))
		return nil
	}
	if err := a.commit(ctx, known, decisions, nil); errors.Is(err, ErrStale) {
		tell(submissions, err)
		return err
	} else if err != nil {
		return err
	}
	for i := range submissions {
		if err := a.commit(ctx, known, Decisions{}, submissions[i:i+1]); err != nil && !errors.Is(err, ErrStale) {
			return err
		}
	}
	return nil
}

// blamesContent reports a data exception or an exceeded limit, which no retry will mend.
func blamesContent(err error) bool {
	state := sqlState(err)
	return strings.HasPrefix(state, "22") || strings.HasPrefix(state, "54")
}

func mayHaveCommitted(err error) bool {
	if _, committed := errors.AsType[committedError](err); committed {
		return true
	}
	if _, neverConnected := errors.AsType[*pgconn.ConnectError](err); neverConnected {
		return false
	}
	// A read-only server and a full disk refuse before the commit. Any other
	// error, even one from the server, can come after it.
	state := sqlState(err)
	return state != "25006" && state != "53100" && !pgconn.SafeToRetry(err)
}
