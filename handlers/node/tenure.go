package node

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/outbox"
	"millrace/outbox/audit"
	"millrace/projections"
)

const (
	standbyInterval = 200 * time.Millisecond
	// callGrace is how long running calls may take once the node is told to stop.
	callGrace = 30 * time.Second
	// recordGrace is how long recording them may take after that.
	recordGrace = 3 * time.Second
)

// work runs the engine whenever this node can have the shards, until ctx ends.
func (n *Node) work(ctx context.Context) error {
	host, _ := os.Hostname() // without one, a crashed hub is merely waited out
	self := outbox.Process{Host: host, PID: os.Getpid(), Address: n.options.Listener.Addr().String()}
	standby := &outbox.Standby{Log: n.log, Self: self}
	defer standby.Withdraw(ctx)
	lastComplaint := ""
	for {
		lease, err := n.log.Acquire(ctx, self, func(holder outbox.Process) bool { return gone(holder, self) })
		if err == nil {
			standby.Withdraw(ctx)
			lastComplaint, err = "", n.hold(ctx, lease)
		}
		_, held := errors.AsType[*outbox.HeldError](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, projections.ErrMoved):
			continue
		case !held && !passing(err):
			return err
		case err.Error() != lastComplaint:
			slog.Warn("standing by", "because", err)
			lastComplaint = err.Error()
		}
		if held {
			standby.Announce(ctx)
		}
		time.Sleep(standbyInterval)
	}
}

// passing reports whether starting afresh from the database can mend an error.
func passing(err error) bool {
	return outbox.IsOutage(err) || errors.Is(err, outbox.ErrDeposed) || errors.Is(err, outbox.ErrRewound)
}

// gone reports whether the holder of the shards is certainly dead: it ran on this
// machine, and its address is now ours or its process has ended. Were this ever
// wrong, the fence would still keep it from writing.
func gone(holder, self outbox.Process) bool {
	return holder.Host != "" && holder.Host == self.Host &&
		(holder.Address == self.Address || errors.Is(syscall.Kill(holder.PID, 0), syscall.ESRCH))
}

// hold runs an engine under a lease, until ctx ends or the engine can go no further.
func (n *Node) hold(ctx context.Context, lease *outbox.Lease) error {
	// The engine outlives ctx, to record the calls that are still running.
	running, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	defer parts.Wait()
	defer fail(nil)
	lease.Silent = n.sockets.Cut
	parts.Go(func() { fail(lease.Keep(running)) })
	e, err := engine.New(ctx, n.log, n.lookups, n.store, lease)
	if err != nil {
		if errors.Is(err, projections.ErrDamaged) {
			n.release(ctx, lease) // no call was made, so the start after the rebuild follows no crash
		}
		return err
	}
	e.Telemetry = n.options.EngineTelemetry
	parts.Go(func() { fail(e.Run(running)) })

	abortStart := context.AfterFunc(ctx, func() { fail(ctx.Err()) })
	err = n.start(running, e)
	abortStart()
	if err == nil {
		select {
		case <-ctx.Done():
		case <-running.Done():
		case <-e.Outdated():
			slog.Info("the projections have been rebuilt or moved: loading them again once the running calls are recorded")
			_ = e.Drain(ctx, callGrace) // with intake still open; drain below has the last word
			err = projections.ErrMoved
		}
	}
	n.service.Use(nil)
	parts.Go(n.forget) // a reload that waits for an absent database holds this up until the engine stops
	if running.Err() != nil {
		return context.Cause(running)
	}
	drained := drain(running, e)
	fail(nil)
	parts.Wait()
	if drained {
		n.release(ctx, lease)
	}
	return err
}

func (n *Node) start(ctx context.Context, e *engine.Engine) error {
	if err := e.CatchUp(ctx); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := e.Configure(n.config, domain.Actor{Name: "start"}); err != nil {
		return err
	}
	if err := e.Sync(ctx); err != nil {
		return err
	}
	n.running, n.lasting, n.reloading = e, n.startShift(e, false), n.startShift(e, true)
	n.service.Use(e)
	if n.options.Ready != nil {
		n.options.Ready()
		n.options.Ready = nil
	}
	return nil
}

func (n *Node) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lasting.end()
	n.reloading.end()
	n.running, n.lasting, n.reloading = nil, nil, nil
}

// drain reports whether every call is on record.
func drain(ctx context.Context, e *engine.Engine) bool {
	draining, cancel := context.WithTimeout(ctx, callGrace+recordGrace)
	defer cancel()
	if err := e.Drain(draining, callGrace); err != nil {
		slog.Warn("stopping with calls unrecorded; the next start repeats them under the same keys", "error", err)
		return false
	}
	syncing, cancel := context.WithTimeout(ctx, recordGrace)
	defer cancel()
	if err := e.Sync(syncing); err != nil && !errors.Is(err, projections.ErrMoved) {
		slog.Warn("stopping with the projections behind; the next start catches up", "error", err)
	}
	return true
}

func (n *Node) release(ctx context.Context, lease *outbox.Lease) {
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordGrace)
	defer cancel()
	if err := lease.Release(releasing); err != nil {
		slog.Warn("the next start will take this stop for a crash", "error", err)
	}
	if err := audit.SealTail(releasing, n.dutyPool); err != nil {
		slog.Warn("stopping with the last events unsealed; the next start seals them", "error", err)
	}
}
