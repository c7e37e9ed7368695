// Package steps turns a flow's steps into requests, and their replies into results.
package steps

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	"millrace/domain"
	"millrace/internal/config"
)

// Plan describes a flow to the domain.
func Plan(flow *config.Flow) *domain.Plan {
	definition, order := flow.Definition(), flow.Order
	plan := &domain.Plan{
		Digest: Digest(string(definition)), Definition: definition,
		MaxGroups: flow.MaxGroups, Deadline: flow.Deadline, OnFailure: flow.OnFailure,
		Order: domain.Order{
			Mode: order.Mode, Start: order.Start, Increment: order.Increment,
			GapTimeout: order.GapTimeout, OnGap: order.OnGap, Window: order.Window, OnLate: order.OnLate,
		},
	}
	for _, step := range flow.Steps {
		planned := domain.PlanStep{Name: step.Name, Backend: step.Backend, Pool: step.Pool, Conditional: step.When != nil, Once: !step.Repeatable}
		if step.Compensate != nil {
			planned.UndoBackend, planned.Runbook = step.Compensate.Backend, step.Compensate.Runbook
			planned.UndoChosen = step.Compensate.Choice != nil
		}
		if step.Choice != nil {
			planned.Among = step.Choice.Among
		}
		if step.ForEach != nil {
			planned.Parallel = step.ForEach.Parallel
			step.ForEach = &config.ForEach{Items: step.ForEach.Items, Size: step.ForEach.Size}
		}
		if step.Batch != nil {
			planned.Batch = domain.Batch{Size: step.Batch.Size, Wait: step.Batch.Wait}
			step.Batch = &config.Batch{Body: step.Batch.Body}
		}
		// How a reply is judged or undone does not change the request, so mending that must not change its key.
		step.Compensate, step.OkIf, step.Classify, step.OnStatus, step.Repeatable = nil, nil, nil, nil, true
		planned.Request = step.Fingerprint()
		plan.Steps = append(plan.Steps, planned)
	}
	plan.Reading = strings.Join(flow.Arrays, " ")
	return plan
}

// Digest is a short hash of some texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// Flows compiles the versions of flows that the log records, each once. The zero value is ready.
type Flows struct{ compiled sync.Map }

// Of returns the flow that a plan was made from.
func (f *Flows) Of(name string, plan *domain.Plan) (*config.Flow, error) {
	if flow, ok := f.compiled.Load(plan); ok {
		return flow.(*config.Flow), nil
	}
	flow, err := config.ParseFlow(name, plan.Definition)
	if err != nil {
		return nil, fmt.Errorf("read flow %s as the log records it: %w", name, err)
	}
	f.compiled.Store(plan, flow)
	return flow, nil
}

// CallOf returns the configuration of a target.
func CallOf(flow *config.Flow, target domain.Target) *config.Call {
	step := &flow.Steps[target.Index]
	if target.Undo {
		return &step.Compensate.Call
	}
	return &step.Call
}
