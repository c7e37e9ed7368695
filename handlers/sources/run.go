package sources

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/intake"
	"millrace/internal/config"
	"millrace/outbox"
)

const (
	// lookInterval is how often a source looks whether it has been stopped or resumed.
	lookInterval = 100 * time.Millisecond
	// retryPause is the longest pause after a failure that has not yet suspended the source.
	retryPause = time.Second
	// noteInterval spaces the records of good polls.
	noteInterval = time.Second
)

var errStopped = errors.New("the source or its flow has been stopped")

// Run polls every source of the configuration in force, until ctx ends.
func Run(ctx context.Context, e *engine.Engine, log *outbox.Log) {
	var all sync.WaitGroup
	for _, source := range e.Config().Sources {
		r := &runner{source: source, engine: e, log: log}
		all.Go(func() { r.run(ctx) })
	}
	all.Wait()
}

// runner keeps one source going.
type runner struct {
	source *config.Source
	flow   *config.Flow
	engine *engine.Engine
	log    *outbox.Log

	failures  int           // in a row
	wait      time.Duration // the last one of this suspension
	noted     time.Time
	complaint string
}

func (r *runner) state() (source domain.Source, stopped bool) {
	source, paused := r.engine.SourceState(r.source.Name, r.source.Flow)
	return source, paused || source.Manual
}

func (r *runner) stopped() bool {
	_, stopped := r.state()
	return stopped
}

func (r *runner) run(ctx context.Context) {
	for ctx.Err() == nil {
		// Another node may have changed the hub's flows, or removed this source or its flow.
		configured := r.engine.Config()
		if r.flow = configured.Flows[r.source.Flow]; r.flow == nil || configured.Sources[r.source.Name] == nil || r.stopped() {
			r.failures, r.wait = 0, 0
			sleep(ctx, lookInterval)
			continue
		}
		err := r.session(ctx)
		switch _, own := errors.AsType[HubError](err); {
		case ctx.Err() != nil, errors.Is(err, errStopped):
		case own:
			r.complain(err)
			sleep(ctx, retryPause)
		default:
			r.rest(ctx, r.failed(ctx, failureOf(r.source, err)))
		}
	}
}

func (r *runner) complain(err error) {
	if err.Error() != r.complaint && !outbox.IsOutage(err) && !errors.Is(err, intake.ErrReloaded) && !errors.Is(err, context.Canceled) {
		slog.Warn("a source is held up by the hub's database, and tries again", "source", r.source.Name, "error", err)
	}
	r.complaint = err.Error()
}

// session opens the source, and polls it until that fails or it is stopped.
func (r *runner) session(ctx context.Context) (err error) {
	// Secret files are read again, since mending one is what usually ends an outage.
	fresh, err := r.source.Refreshed()
	if err != nil {
		return &Failure{Cause: "its settings cannot be read again: " + err.Error(), Fix: "Put back the file that they name."}
	}
	r.source = fresh
	ctx, end := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end(nil)
	watcher.Go(func() {
		for sleep(ctx, lookInterval) {
			if r.stopped() {
				end(errStopped)
			}
		}
	})
	if err = r.poll(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *runner) poll(ctx context.Context) error {
	reader, err := kinds[r.source.Kind].Open(ctx, Setup{Source: r.source, Flow: r.flow, Pool: r.log.Pool()})
	if err != nil {
		return err
	}
	defer reader.Close()
	in := &Intake{runner: r, converter: newConverter(r.source.Name, r.flow)}
	for {
		more, err := reader.Poll(ctx, in)
		if err != nil {
			return err
		}
		r.succeeded(ctx)
		if ctx.Err() != nil || (!more && !sleep(ctx, r.source.Poll)) {
			return ctx.Err()
		}
	}
}

func (r *runner) succeeded(ctx context.Context) {
	if r.failures > 0 {
		r.noted = time.Time{}
	}
	r.failures, r.wait = 0, 0
	r.notePoll(ctx)
	if source, _ := r.state(); source.Suspended {
		r.report(ctx, domain.SourceReport{Source: r.source.Name})
	}
}

// notePoll records that the source answers, at most once in noteInterval.
func (r *runner) notePoll(ctx context.Context) {
	if r.failures > 0 || time.Since(r.noted) < noteInterval {
		return
	}
	r.noted = time.Now()
	if err := r.log.Polled(ctx, r.source.Name); err != nil {
		r.complain(err)
	}
}

// report leaves a failure to the next poll, which reports again.
func (r *runner) report(ctx context.Context, report domain.SourceReport) {
	if err := r.engine.Control(ctx, report, domain.Actor{}); err != nil {
		r.complain(err)
	}
}

// failed records a failure, and returns how long to wait before the next try.
func (r *runner) failed(ctx context.Context, failure *Failure) time.Duration {
	policy, wait := r.source.Suspend, min(r.source.Poll, retryPause)
	source, _ := r.state()
	r.failures++
	down := source.Suspended || r.failures >= policy.After
	if down {
		r.wait = max(policy.Wait, min(2*r.wait, policy.MaxWait))
		wait = r.wait
	}
	if err := r.log.PollFailed(ctx, r.source.Name, failure.Cause, failure.Fix, wait); err != nil {
		r.complain(err)
	}
	if down && !source.Suspended {
		r.report(ctx, domain.SourceReport{Source: r.source.Name, Cause: failure.Cause, Fix: failure.Fix})
	}
	return wait
}

// rest waits, unless a person resumes or stops the source.
func (r *runner) rest(ctx context.Context, wait time.Duration) {
	before, _ := r.state()
	for due := time.Now().Add(wait); time.Now().Before(due) && sleep(ctx, min(lookInterval, time.Until(due))); {
		if now, stopped := r.state(); stopped || now != before {
			r.wait = 0
			return
		}
	}
}
