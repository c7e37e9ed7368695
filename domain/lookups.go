package domain

func init() { register[LookupsRefreshed]() }

// LookupsRefreshed has every node read some lookups again before it next uses them.
type LookupsRefreshed struct {
	All     bool     `json:"all,omitempty"`
	Lookups []string `json:"lookups,omitempty"`
	Tables  []string `json:"tables,omitempty"` // as schema.table: it means the lookups whose query read one of them
}

func (*LookupsRefreshed) Type() EventType { return "lookups.refreshed" }

func (a LookupsRefreshed) decide(*State, Actor, Time) ([]Event, error) { return only(&a) }

// LookedUpAt is the event whose body holds what a target's request found in lookups, if it used any.
// It lasts as long as the call's key, so that every repeat has the same bytes.
func (p *Progress) LookedUpAt(t Target) Position {
	if t.Undo {
		return p.Effect(t).UndoLookedUp
	}
	return p.Effect(t).LookedUp
}
