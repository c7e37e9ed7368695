package steps

import (
	"encoding/json"
	"fmt"

	"millrace/domain"
	"millrace/internal/lookup"
)

// found is what a request found in lookups, by name and key. As JSON it is the body of its step.started event.
// A key that was missing is not in it.
type found map[string]lookup.Table

// recorded answers from the log, so that a repeat has the same bytes whatever the lookups hold by now.
type recorded struct {
	body   []byte
	values found
}

func (r *recorded) Find(name, key string) ([]byte, error) {
	if r.values == nil && r.body != nil {
		if err := json.Unmarshal(r.body, &r.values); err != nil {
			return nil, fmt.Errorf("read the values that the log records of lookup %s: %w", name, err)
		}
	}
	return r.values[name][key], nil
}

// Recorder answers from the current lookups, and notes what it finds.
type Recorder struct {
	get    func(name string) (lookup.Table, error)
	step   recorded                // what the step found, which its compensation must see too
	tables map[string]lookup.Table // so that one request sees one version of each
	found  found
}

// NewRecorder serves a call that has nothing on record, from the bodies that [Needs] lists.
func NewRecorder(call *domain.Call, bodies Bodies, get func(name string) (lookup.Table, error)) *Recorder {
	r := &Recorder{get: get, tables: map[string]lookup.Table{}, found: found{}}
	if call.Undo {
		r.step.body = bodies[call.Message.Progress.Effect(call.Target).LookedUp]
	}
	return r
}

// Find implements [expr.Lookups].
func (r *Recorder) Find(name, key string) ([]byte, error) {
	value, err := r.step.Find(name, key)
	if value == nil && err == nil {
		if r.tables[name] == nil {
			r.tables[name], err = r.get(name)
		}
		value = r.tables[name][key]
	}
	if r.found[name] == nil {
		r.found[name] = lookup.Table{}
	}
	if value != nil {
		r.found[name][key] = value
	}
	return value, err
}

// Record is what must be in the log before the call. It is nil if no lookup was asked.
func (r *Recorder) Record() []byte {
	if len(r.found) == 0 {
		return nil
	}
	body, _ := json.Marshal(r.found) // its values have been read as JSON
	return body
}
