package node

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"millrace/handlers/engine"
	"millrace/outbox"
	"millrace/outbox/audit"
	"millrace/projections"
)

const (
	rejoinPause = 200 * time.Millisecond
	joinTimeout = 10 * time.Second
	// callGrace is how long running calls may take once the node is told to stop.
	callGrace = 30 * time.Second
	// recordGrace is how long recording them may take after that.
	recordGrace = 3 * time.Second
)

// work joins the hub, and again whenever its lease has ended, until ctx ends. It calls started once requests need wait no longer.
func (n *Node) work(ctx context.Context, started func()) error {
	host, _ := os.Hostname() // without one, a crashed hub is merely waited out
	self := outbox.Process{Host: host, PID: os.Getpid(), Address: n.options.Listener.Addr().String()}
	dead := func(other outbox.Process) bool { return gone(other, self) }
	for complained := false; ; {
		lease, err := n.join(ctx, self, dead)
		if err == nil {
			// From now on only its own earlier leases, or two nodes that look alike would expel each other for ever.
			dead = func(other outbox.Process) bool { return other == self }
			complained, err = false, n.hold(ctx, lease, &started)
		}
		if errors.Is(err, projections.ErrMoved) && ctx.Err() == nil {
			continue
		}
		started()
		switch {
		case ctx.Err() != nil:
			return nil
		case !passing(err):
			return err
		case !complained: // once, since each try's error quotes other ports
			slog.Warn("this node is out of the hub, and joins it again", "because", err)
			complained = true
		}
		if !outbox.IsOutage(err) { // the database answers, so the node is back shortly
			started = n.service.Starting()
		}
		time.Sleep(rejoinPause)
	}
}

// join gives up on connections that have fallen silent, as a lease does once there is one.
func (n *Node) join(ctx context.Context, self outbox.Process, dead func(outbox.Process) bool) (*outbox.Lease, error) {
	defer time.AfterFunc(joinTimeout, n.sockets.Cut).Stop()
	return n.log.Join(ctx, self, dead)
}

// passing reports whether starting afresh from the database can mend an error.
func passing(err error) bool {
	return outbox.IsOutage(err) || errors.Is(err, outbox.ErrDeposed) || errors.Is(err, outbox.ErrRewound)
}

// gone reports whether another node is certainly dead: it ran on this machine,
// and its address is now ours or its process has ended. Were this ever wrong,
// the fence would still keep it from writing.
func gone(other, self outbox.Process) bool {
	return other.Host != "" && other.Host == self.Host &&
		(other.Address == self.Address || errors.Is(syscall.Kill(other.PID, 0), syscall.ESRCH))
}

// hold runs an engine under a lease, until ctx ends or the engine can go no further.
// If it makes way for rebuilt projections, requests wait for the next engine, and it replaces started.
func (n *Node) hold(ctx context.Context, lease *outbox.Lease, started *func()) error {
	defer n.leave(ctx, lease)
	// The engine outlives ctx, to record the calls that are still running.
	running, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	defer parts.Wait()
	defer fail(nil)
	lease.Silent = n.sockets.Cut
	parts.Go(func() { fail(lease.Keep(running)) })
	e, err := engine.New(ctx, n.log, n.lookups, n.store, lease)
	if err != nil {
		return err
	}
	e.Telemetry, e.Duties = n.options.EngineTelemetry, func(ctx context.Context) { n.lead(ctx, e) }
	parts.Go(func() { fail(e.Run(running)) })
	defer parts.Go(func() { n.forget(e) }) // a reload that waits for an absent database holds this up until the engine stops
	defer n.service.Use(nil)

	abortStart := context.AfterFunc(ctx, func() { fail(ctx.Err()) })
	err = n.start(running, e)
	abortStart()
	if errors.Is(err, engine.ErrStopped) {
		<-running.Done() // for the reason, which says whether to join again
	}
	(*started)()
	if err == nil {
		select {
		case <-ctx.Done():
		case <-running.Done():
		case <-e.Outdated():
			slog.Info("the projections have been rebuilt: loading them again once the running calls are recorded")
			err = projections.ErrMoved
		}
	}
	if running.Err() != nil {
		return context.Cause(running)
	}
	n.windDown(running, e, ctx.Err() != nil)
	if errors.Is(err, projections.ErrMoved) {
		*started = n.service.Starting()
	}
	return err
}

func (n *Node) start(ctx context.Context, e *engine.Engine) error {
	if err := e.CatchUp(ctx); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.configure(e); err != nil {
		return err
	}
	n.configured = e.Configured()
	if err := e.Begin(ctx); err != nil {
		return err
	}
	n.running = e
	// A hub that has gone on meanwhile is no reason to keep senders waiting for its lists.
	if !e.HasHeirs() {
		if err := e.Sync(ctx); err != nil {
			return err
		}
	}
	n.service.Use(e)
	if n.options.Ready != nil {
		n.options.Ready()
		n.options.Ready = nil
	}
	return nil
}

func (n *Node) forget(e *engine.Engine) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running != nil {
		n.running, n.configured = nil, e.Configured()
	}
}

// windDown records the running calls and hands the shards over. The last node of a hub stops intake first.
// One that has heirs answers every request that reaches it, since they will do the work.
func (n *Node) windDown(ctx context.Context, e *engine.Engine, stopping bool) {
	began, heirs := time.Now(), e.HasHeirs()
	if stopping && heirs {
		n.service.Stopping()
	} else if stopping {
		n.service.Use(nil)
	}
	leaving, cancel := context.WithTimeout(ctx, callGrace+recordGrace)
	defer cancel()
	if err := e.Leave(leaving, callGrace); err != nil {
		slog.Warn("stopping with calls unrecorded; they are repeated under the same keys", "error", err)
		return
	}
	if stopping && heirs && e.HasHeirs() {
		_ = n.finishAnswers(ctx, max(callGrace-time.Since(began), answerTimeout)) // the rest are told that the node has stopped
	}
	if !stopping || e.HasHeirs() {
		return
	}
	finishing, cancel := context.WithTimeout(ctx, recordGrace)
	defer cancel()
	if err := e.Sync(finishing); err != nil && !errors.Is(err, projections.ErrMoved) {
		slog.Warn("stopping with the projections behind; the next start catches up", "error", err)
	}
	if err := audit.SealTail(finishing, n.dutyPool); err != nil {
		slog.Warn("stopping with the last events unsealed; the next start seals them", "error", err)
	}
}

func (n *Node) leave(ctx context.Context, lease *outbox.Lease) {
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := lease.Leave(leaving); err != nil {
		slog.Debug("this node's lease is left to run out", "error", err)
	}
}
