package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"millrace/domain"
)

// Definition returns the flow as deterministic JSON, in the configuration's own keys and with the defaults written
// out, so that a later change of a default leaves a recorded flow as it was. ParseFlow reads it back.
func (f *Flow) Definition() []byte { return f.describe().encode() }

func (f *Flow) describe() object {
	steps := make([]object, len(f.Steps))
	for i := range f.Steps {
		steps[i] = f.Steps[i].describe()
		steps[i]["pool"] = f.Steps[i].Pool
	}
	o := object{"capacity": f.Capacity, "on_failure": f.OnFailure, "pool": f.Pool, "steps": steps}
	o.putExpression("split", f.Split)
	o.putExpression("id", f.ID)
	o.putExpression("group", f.Group)
	o.putExpression("result", f.Result)
	o.putIf(f.Order.Mode != domain.OrderArrival, "order", f.Order.describe())
	o.putIf(f.MaxGroups > 0, "max_groups", f.MaxGroups)
	o.putIf(f.Deadline > 0, "deadline", formatDuration(f.Deadline))
	o.putIf(len(f.Arrays) > 0, "arrays", f.Arrays)
	o.putIf(len(f.KeepHeaders) > 0, "keep_headers", f.KeepHeaders)
	csv := describeCSV(f.CSV)
	o.putIf(len(csv) > 0, "csv", csv)
	return o
}

func (order Order) describe() object {
	o := object{"mode": order.Mode, "on_late": order.OnLate}
	o.putExpression("by", order.By)
	if order.Mode == domain.OrderWindow {
		o["window"] = formatDuration(order.Window)
		return o
	}
	o["start"] = order.Start
	o["increment"] = order.Increment
	o["gap_timeout"] = formatDuration(order.GapTimeout)
	o["on_gap"] = order.OnGap
	return o
}

// Fingerprint returns a short hash of the step's definition. It leaves out the pool, which changes no request.
func (s *Step) Fingerprint() string {
	sum := sha256.Sum256(s.describe().encode())
	return hex.EncodeToString(sum[:8])
}

func (s *Step) describe() object {
	o := s.Call.describe()
	o["name"] = s.Name
	o["repeatable"] = s.Repeatable
	o.putExpression("when", s.When)
	if s.Batch != nil {
		o["batch"] = s.Batch.describe()
	}
	if s.ForEach != nil {
		o["for_each"] = s.ForEach.describe()
	}
	if s.Compensate != nil {
		undo := s.Compensate.describe()
		if s.Compensate.Choice != nil { // it is the step's own
			delete(undo, "backend")
		}
		undo.putIf(s.Compensate.Runbook != "", "runbook", s.Compensate.Runbook)
		o["compensate"] = undo
	}
	return o
}

func (c *Call) describe() object {
	o := object{"backend": c.Backend, "method": c.Method, "path": c.Path.String()}
	if c.Choice != nil {
		o["backend"] = c.Choice.describe()
	}
	if c.Template != nil {
		o["template"] = c.Template.String()
	}
	o.putExpression("body", c.Body)
	o.putExpression("ok_if", c.OkIf)
	o.putExpression("classify", c.Classify)
	o.putExpressions("headers", c.Headers)
	o.putExpressions("query", c.Query)
	o.putIf(len(c.OnStatus) > 0, "on_status", c.OnStatus)
	c.describeKind(o)
	return o
}

// ParseFlow reads a Definition back. It does not ask whether the flow's backends and pools still exist.
func ParseFlow(name string, definition []byte) (*Flow, error) {
	var value map[string]any
	reader := json.NewDecoder(bytes.NewReader(definition))
	reader.UseNumber()
	if err := reader.Decode(&value); err != nil {
		return nil, fmt.Errorf("read the recorded definition of flow %q: %w", name, err)
	}
	d := newDecoder(nil)
	at := position{file: "recorded definition"}
	flow := decodeFlow(field{decoder: d, key: name, path: "flows." + name, at: at, node: jsonNode(value, at), recorded: true})
	if len(d.mistakes) > 0 {
		return nil, d.mistakes
	}
	return flow, nil
}

func jsonNode(value any, at position) *node {
	switch value := value.(type) {
	case map[string]any:
		n := &node{kind: kindMap}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.entries = append(n.entries, entry{key, at, jsonNode(value[key], at)})
		}
		return n
	case []any:
		n := &node{kind: kindList}
		for _, item := range value {
			n.entries = append(n.entries, entry{at: at, value: jsonNode(item, at)})
		}
		return n
	case nil:
		return &node{kind: kindNull}
	default:
		return &node{kind: kindScalar, text: fmt.Sprint(value)}
	}
}
