package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/outbox"
)

// How often a node looks at the others: to balance shards, share limits and take errands; or only to notice one that joins.
const (
	conferInterval = 100 * time.Millisecond
	aloneInterval  = 500 * time.Millisecond
)

// peers is what a node keeps between two looks at the hub's other nodes.
type peers struct {
	nudge           chan struct{}
	others          atomic.Bool // the hub has other nodes
	heirs           atomic.Bool // some of them could take this one's shards
	began, stopping atomic.Bool
	errands         atomic.Int32  // begun, and not yet answered
	moves           atomic.Int64  // counts the events that have moved shards
	left            chan struct{} // closed once a stopping node holds nothing and owes no answer

	sync.Mutex // held through a look; guards what follows
	claims     map[string]claim
	term       *term
}

// term is one run of the duties, on the holder of the control shard.
type term struct {
	end   context.CancelFunc
	ended chan struct{}
}

func (p *peers) hurry() {
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

// Begin offers this node for shards. When it returns, the node has those of its share that were free.
func (e *Engine) Begin(ctx context.Context) error {
	e.peers.began.Store(true)
	return e.confer(ctx)
}

// HasHeirs reports whether the hub goes on if this node stops.
func (e *Engine) HasHeirs() bool { return e.peers.heirs.Load() }

// Leave starts no more calls, and hands over each shard once its running calls are on
// record. Those still running after grace are cut off, and recorded as unknown.
func (e *Engine) Leave(ctx context.Context, grace time.Duration) error {
	e.update(e.core.Stop)
	e.peers.stopping.Store(true)
	e.peers.hurry()
	defer time.AfterFunc(grace, e.cutCalls).Stop()
	select {
	case <-e.peers.left:
		return nil
	case <-e.stopped:
		return ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Holders says which node runs which shards.
func (e *Engine) Holders() map[domain.Epoch][]int {
	e.fold.Lock()
	defer e.fold.Unlock()
	holders := map[domain.Epoch][]int{}
	for epoch, holding := range e.fold.State.Control.Holders {
		holders[epoch] = holding.Shards
	}
	return holders
}

// Epoch names this node for as long as its lease lasts.
func (e *Engine) Epoch() domain.Epoch { return e.lease.Epoch }

// cooperate keeps this node in step with the others until ctx ends or its lease has.
func (e *Engine) cooperate(ctx context.Context) error {
	defer e.endTerm()
	for {
		err := e.confer(ctx)
		if errors.Is(err, outbox.ErrDeposed) || errors.Is(err, outbox.ErrRewound) {
			return err
		} else if err != nil {
			slog.Debug("cannot confer with the other nodes", "error", err)
		}
		pause := aloneInterval
		if err != nil || e.peers.others.Load() || e.peers.stopping.Load() {
			pause = conferInterval
		}
		select {
		case <-time.After(pause):
		case <-e.peers.nudge:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *Engine) ownStanding() outbox.Standing {
	switch {
	case e.peers.stopping.Load():
		return outbox.Stopping
	case !e.peers.began.Load():
		return outbox.Starting
	case e.inForce.Load().outdated:
		return outbox.Outdated
	default:
		return outbox.Active
	}
}

func (e *Engine) confer(ctx context.Context) error {
	e.peers.Lock()
	defer e.peers.Unlock()
	// Read before the roster, so that a holder missing from that has left, rather than only just joined.
	holders := e.Holders()
	nodes, err := e.lease.Roster(ctx, e.feed.Position())
	if err != nil {
		return err
	}
	self := &nodes[slices.IndexFunc(nodes, func(n outbox.Node) bool { return n.Epoch == e.lease.Epoch })]
	if standing := e.ownStanding(); standing != self.Standing {
		if err := e.lease.Declare(ctx, standing); err != nil {
			return err
		}
		self.Standing = standing
	}
	e.noteCompany(nodes)
	if self.Standing == outbox.Starting {
		return nil
	}
	if self.Errands {
		if err := e.runErrands(ctx, len(holders[e.lease.Epoch]) > 0); err != nil {
			return err
		}
	}
	var gone []domain.Epoch
	for epoch := range holders {
		if !slices.ContainsFunc(nodes, func(n outbox.Node) bool { return n.Epoch == epoch }) {
			gone = append(gone, epoch)
		}
	}
	// Limits first: the others must know of this node's calls before they get any of its shards.
	if len(nodes) > 1 || len(gone) > 0 {
		if err := e.shareLimits(ctx); err != nil {
			return err
		}
	}
	return e.balance(ctx, candidates(nodes), gone)
}

func (e *Engine) noteCompany(nodes []outbox.Node) {
	others := len(nodes) > 1
	e.feed.Expect(others)
	e.peers.heirs.Store(slices.ContainsFunc(nodes, func(n outbox.Node) bool {
		return n.Epoch != e.lease.Epoch && !n.Lapsed && (n.Standing == outbox.Active || n.Standing == outbox.Outdated)
	}))
	if e.peers.others.Swap(others) != others {
		e.update(func() { e.core.Accompany(others) })
	}
}

// candidates are the nodes that share the shards: the active ones or, for want of any, the outdated.
func candidates(nodes []outbox.Node) (epochs []domain.Epoch) {
	for _, standing := range []outbox.Standing{outbox.Active, outbox.Outdated} {
		for _, node := range nodes {
			if node.Standing == standing {
				epochs = append(epochs, node.Epoch)
			}
		}
		if len(epochs) > 0 {
			break
		}
	}
	return epochs
}

// balance gives up the shards beyond this node's even share, and takes free ones up to it.
func (e *Engine) balance(ctx context.Context, candidates, gone []domain.Epoch) error {
	place, take := slices.Index(candidates, e.lease.Epoch), domain.TakeShards{Node: e.lease.Self.String(), Epoch: e.lease.Epoch, Gone: gone}
	if place >= 0 {
		take.Quota = domain.Quota(domain.Shards, len(candidates), place)
	}
	resigned := place < 0 && e.resign()
	err := e.ask(ctx, func(done core.Done) {
		e.core.Limit(take.Quota)
		if len(candidates) > 0 || (resigned && e.core.Drained()) { // with nobody waiting for them, all in one event
			e.core.Release(resigned, done)
		} else {
			done(nil)
		}
	})
	if err == nil && place >= 0 {
		err = e.ask(ctx, func(done core.Done) {
			if take.Changes(e.fold.State) {
				e.core.Control(take, domain.Actor{}, done)
			} else {
				done(nil)
			}
		})
	}
	switch held := e.Holders()[e.lease.Epoch]; {
	case place >= 0 && slices.Contains(held, domain.ControlShard):
		e.beginTerm()
	case len(held) == 0 && e.peers.stopping.Load() && e.peers.errands.Load() == 0:
		select {
		case <-e.peers.left:
		default:
			close(e.peers.left)
		}
	}
	return err
}

func (e *Engine) beginTerm() {
	if t := e.peers.term; t != nil {
		select {
		case <-t.ended: // it had resigned, and is needed again after all
		default:
			return
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	t := &term{end: cancel, ended: make(chan struct{})}
	e.peers.term = t
	go func() {
		defer e.peers.hurry()
		defer close(t.ended)
		e.Duties(ctx)
	}()
}

// resign ends the duties, and reports whether they have ended.
func (e *Engine) resign() bool {
	t := e.peers.term
	if t == nil {
		return true
	}
	t.end()
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}

func (e *Engine) endTerm() {
	e.peers.Lock()
	defer e.peers.Unlock()
	if !e.resign() {
		<-e.peers.term.ended
	}
}

// noteShards runs under the lock, after each event that moves shards. The last holder of the control
// shard goes on writing the projections until another takes it, so that a lone node leaves them complete.
func (e *Engine) noteShards() {
	e.peers.moves.Add(1)
	if holder := e.fold.State.Control.Holder(domain.ControlShard); holder != 0 {
		e.led = holder == e.lease.Epoch
	}
	e.peers.hurry()
}
