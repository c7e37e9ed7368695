package core

import (
	"fmt"
	"slices"

	"millrace/domain"
)

// tenancy is which shards the core runs. Every node has the whole state, but only a shard's holder decides and calls for its groups.
type tenancy struct {
	epoch domain.Epoch
	held  [domain.Shards]bool
	// leaving shards start no call, and are released once their calls are on record.
	leaving [domain.Shards]bool
	whole   bool // it holds every shard and is leaving none, so no group's shard need be worked out
}

func (t *tenancy) holds(key domain.GroupKey) bool { return t.whole || t.held[key.Shard()] }

func (t *tenancy) isLeaving(key domain.GroupKey) bool { return !t.whole && t.leaving[key.Shard()] }

func (t *tenancy) sumUp() {
	t.whole = !slices.Contains(t.held[:], false) && !slices.Contains(t.leaving[:], true)
}

// ElsewhereError refuses an action on a group whose shard this core does not hold.
type ElsewhereError struct{ Holder domain.Epoch } // zero while the shard is changing hands

func (ElsewhereError) Error() string { return "another node runs this group" }

func (c *Core) elsewhere(key domain.GroupKey) ElsewhereError {
	if holder := c.state.Control.Holder(key.Shard()); holder != c.epoch {
		return ElsewhereError{holder}
	}
	return ElsewhereError{}
}

// readShards takes over what the log says that this node holds.
func (c *Core) readShards() {
	was := c.held
	c.held = [domain.Shards]bool{}
	for _, shard := range c.state.Control.Holders[c.epoch].Shards {
		if shard != domain.ControlShard {
			c.held[shard] = true
		}
	}
	for shard, held := range c.held {
		c.leaving[shard] = c.leaving[shard] && held
	}
	c.sumUp()
	if c.configured && c.held != was {
		c.touchShards(func(shard int) bool { return c.held[shard] && !was[shard] })
	}
}

// Limit has the core give up the shards that it holds beyond a quota: idle ones first, since
// a shard's groups wait while its last calls end.
func (c *Core) Limit(quota int) {
	var keeping []int
	for shard, held := range c.held {
		if held {
			keeping = append(keeping, shard)
		}
	}
	was := c.leaving
	c.leaving = [domain.Shards]bool{}
	if len(keeping) > quota {
		busy := c.busyShards()
		rank := func(shard int) int { return 2*count(was[shard]) + count(!busy[shard]) }
		slices.SortStableFunc(keeping, func(a, b int) int { return rank(a) - rank(b) })
		for _, shard := range keeping[quota:] {
			c.leaving[shard] = true
		}
	}
	if c.sumUp(); c.leaving == was {
		return
	}
	for key, r := range c.runners {
		if c.isLeaving(key) {
			r.leaveLane()
			r.endChunks()
		}
	}
	c.thinReserves()
	c.touchShards(func(shard int) bool { return was[shard] && !c.leaving[shard] && c.held[shard] })
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// busyShards marks those with a call or an action that is not on record yet.
func (c *Core) busyShards() (busy [domain.Shards]bool) {
	for key, r := range c.runners {
		if len(r.items) > 0 || len(r.requests) > 0 || r.deciding {
			busy[key.Shard()] = true
		}
	}
	return busy
}

// Release queues giving up the shards that [Core.Limit] has chosen and whose calls are on record, and perhaps the control shard.
func (c *Core) Release(control bool, done Done) {
	if !control && !slices.Contains(c.leaving[:], true) {
		done(nil)
		return
	}
	c.control = append(c.control, &controlRequest{done: done, alone: true, decide: func(domain.Time) ([]domain.Event, error) {
		return c.decideRelease(control), nil
	}})
}

// decideRelease lets go of the shards at once, so that nothing is queued for them while the event is committed.
func (c *Core) decideRelease(control bool) []domain.Event {
	holding, busy := c.state.Control.Holders[c.epoch], c.busyShards()
	released := &domain.ShardsReleased{Node: holding.Node, Epoch: c.epoch}
	for _, shard := range holding.Shards {
		switch {
		case shard == domain.ControlShard && !control:
			continue
		case shard == domain.ControlShard:
		case !c.leaving[shard] || busy[shard]:
			continue
		default:
			c.held[shard] = false
		}
		released.Shards = append(released.Shards, shard)
	}
	if len(released.Shards) == 0 {
		return nil
	}
	c.dropUnheld()
	c.round.undo = append(c.round.undo, c.readShards)
	return []domain.Event{{Data: released}}
}

// lose lets go of shards that another node has taken. One that was given up for dead can read
// that, and its heir's outcomes for the calls that it has out, before it finds its lease ended.
func (c *Core) lose(shards []int) {
	if slices.ContainsFunc(shards, func(shard int) bool { return shard != domain.ControlShard && c.held[shard] }) {
		c.readShards()
		c.dropUnheld()
	}
}

// dropUnheld forgets the groups that other nodes run. Timers and lists may still point at their runners, and find them gone.
func (c *Core) dropUnheld() {
	for key, r := range c.runners {
		if !c.holds(key) {
			r.leaveLane()
			r.endChunks()
			r.gone = true
			delete(c.runners, key)
		}
	}
	c.thinReserves()
}

func (c *Core) waitingElsewhere(m *domain.Message) domain.Waiting {
	detail := "its group is passing from one node to another"
	if holder := c.elsewhere(m.Key()).Holder; holder != 0 {
		detail = fmt.Sprintf("node %s runs its group, and is making its call or has it queued", c.state.Control.Holders[holder].Node)
	}
	return domain.Waiting{Reason: domain.WaitCall, Detail: detail, Since: m.Progress.Try.ReadyAt}
}
