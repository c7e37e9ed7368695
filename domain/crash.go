package domain

import "slices"

// Crash is the last time that the holder of some shards left without recording its calls.
type Crash struct {
	Position Position `json:"position"`
	Time     Time     `json:"time"`
	Shards   []int    `json:"shards"`
	// Each of these had made no unannounced call since the event given.
	ClosedBackends map[string]Position `json:"closed_backends,omitempty"`
	PausedFlows    map[string]Position `json:"paused_flows,omitempty"`
}

// interrupted reports whether a group's call could have been running at the last
// crash of its shard. Earlier crashes need no record: a call that was held back at
// this one, and ever since it became ready, was held back at those too.
func (c *Control) interrupted(try Try, key GroupKey, backend string) bool {
	heldBack := func(since Position) bool { return since != 0 && since <= try.Ready }
	for i := len(c.Crashes) - 1; i >= 0 && c.Crashes[i].Position > try.Ready; i-- {
		if crash := &c.Crashes[i]; slices.Contains(crash.Shards, key.Shard()) {
			return crash.Time >= try.Due && !heldBack(crash.ClosedBackends[backend]) && !heldBack(crash.PausedFlows[key.Flow])
		}
	}
	return false
}

// crashed makes a new list, since snapshots share the old one.
func (c *Control) crashed(e *Event, shards []int) {
	var crashes []Crash
	for _, earlier := range c.Crashes {
		if earlier.Shards = without(earlier.Shards, shards); len(earlier.Shards) > 0 {
			crashes = append(crashes, earlier)
		}
	}
	crash := Crash{Position: e.Position, Time: e.Time, Shards: shards, ClosedBackends: map[string]Position{}, PausedFlows: map[string]Position{}}
	for name, backend := range c.Backends {
		if backend.Closed != 0 {
			crash.ClosedBackends[name] = backend.Closed
		}
	}
	for name, flow := range c.Flows {
		if flow.Paused != 0 {
			crash.PausedFlows[name] = flow.Paused
		}
	}
	c.Crashes = append(crashes, crash)
}
