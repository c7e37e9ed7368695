package domain

import (
	"maps"
	"slices"
)

func init() {
	register[ShardsTaken]()
	register[ShardsReleased]()
}

// ControlShard has no groups. Its holder does what runs once in the hub, such as writing the projections.
const ControlShard = -1

// Epoch names one node's stay in the hub, from joining until it leaves or is given up for dead.
type Epoch int64

// ShardsTaken records that a node now runs some more shards.
type ShardsTaken struct {
	Node   string `json:"node"`
	Epoch  Epoch  `json:"epoch"`
	Shards []int  `json:"shards"`
	// Crashed means that their last holder left without recording its calls.
	Crashed bool `json:"crashed,omitempty"`
}

// ShardsReleased records that a node has given shards up, with every call on record.
type ShardsReleased struct {
	Node   string `json:"node"`
	Epoch  Epoch  `json:"epoch"`
	Shards []int  `json:"shards"`
}

func (*ShardsTaken) Type() EventType    { return "shards.taken" }
func (*ShardsReleased) Type() EventType { return "shards.released" }

// Holding is the shards of one node, in order. It is replaced, never changed.
type Holding struct {
	Node   string `json:"node"`
	Shards []int  `json:"shards"`
}

// Holder returns who holds a shard, or zero.
func (c *Control) Holder(shard int) Epoch {
	for epoch, holding := range c.Holders {
		if _, held := slices.BinarySearch(holding.Shards, shard); held {
			return epoch
		}
	}
	return 0
}

func without(shards, gone []int) []int {
	return slices.DeleteFunc(slices.Clone(shards), func(shard int) bool { return slices.Contains(gone, shard) })
}

func (c *Control) release(shards []int) {
	for epoch, holding := range c.Holders {
		holding.Shards = without(holding.Shards, shards)
		c.Holders[epoch] = holding
	}
	maps.DeleteFunc(c.Holders, func(_ Epoch, holding Holding) bool { return len(holding.Shards) == 0 })
}

func (c *Control) take(e *Event, taken *ShardsTaken) {
	c.release(taken.Shards)
	c.Holders[taken.Epoch] = Holding{taken.Node, slices.Sorted(slices.Values(slices.Concat(c.Holders[taken.Epoch].Shards, taken.Shards)))}
	if taken.Crashed {
		c.crashed(e, taken.Shards)
	}
}

// TakeShards gives a node shards that nobody runs, until it holds its quota of those with groups, and the control shard if that is free.
type TakeShards struct {
	Node  string
	Epoch Epoch
	Quota int
	Gone  []Epoch // holders that can no longer append
}

// Changes reports whether the action would take any shard.
func (a TakeShards) Changes(s *State) bool {
	free, abandoned := a.choose(&s.Control)
	return len(free)+len(abandoned) > 0
}

func (a TakeShards) choose(c *Control) (free, abandoned []int) {
	room := a.Quota - len(without(c.Holders[a.Epoch].Shards, []int{ControlShard}))
	for shard := ControlShard; shard < Shards && (shard == ControlShard || room > 0); shard++ {
		switch holder := c.Holder(shard); {
		case holder == 0:
			free = append(free, shard)
		case slices.Contains(a.Gone, holder):
			abandoned = append(abandoned, shard)
		default:
			continue
		}
		if shard != ControlShard {
			room--
		}
	}
	return free, abandoned
}

func (a TakeShards) decide(s *State, _ Actor, _ Time) (events []Event, err error) {
	free, abandoned := a.choose(&s.Control)
	if len(abandoned) > 0 {
		events = append(events, Event{Data: &ShardsTaken{Node: a.Node, Epoch: a.Epoch, Shards: abandoned, Crashed: true}})
	}
	if len(free) > 0 {
		events = append(events, Event{Data: &ShardsTaken{Node: a.Node, Epoch: a.Epoch, Shards: free}})
	}
	return events, nil
}

// Quota is one node's even share of a total, where the first of the nodes get what does not divide.
func Quota(total, nodes, place int) int {
	if place < total%nodes {
		return total/nodes + 1
	}
	return total / nodes
}
