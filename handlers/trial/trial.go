// Package trial works out what a flow would do with a document. It calls nothing and stores nothing.
package trial

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/handlers/operations"
	"millrace/handlers/steps"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
	"millrace/internal/wire"
)

// Message is what one message would give.
type Message struct {
	ID       string          `json:"id"`
	Group    string          `json:"group"`
	Sequence domain.Sequence `json:"sequence,omitempty"`
	Calls    []Call          `json:"calls"`
}

// Call is a request, or the reason why there is none to show.
type Call struct {
	Step    string `json:"step"`
	Backend string `json:"backend"`
	Undo    bool   `json:"undo,omitempty"`
	Chunk   int    `json:"chunk,omitempty"`
	Chunks  int    `json:"chunks,omitempty"`
	// Batch is how many messages may share the request, which is shown with this one alone.
	Batch   int           `json:"batch,omitempty"`
	Request *wire.Request `json:"request,omitempty"`

	Skipped string `json:"skipped,omitempty"`
	// Needs names a step whose reply was not given.
	Needs string `json:"needs,omitempty"`
	// NeedsLookup names a lookup that comes from a query.
	NeedsLookup string `json:"needs_lookup,omitempty"`
	Error       string `json:"error,omitempty"`
}

// Failed reports whether the message would end in the inbox.
func (m Message) Failed() bool {
	return slices.ContainsFunc(m.Calls, func(c Call) bool { return c.Error != "" })
}

// Replies stand in for backends, by step. That of a for_each step is an array, with one reply for each chunk.
type Replies map[string][]byte

// Run tries every message of a request. It ends at the first that the hub would refuse.
func Run(flow *config.Flow, request intake.Request, replies Replies, lookups Lookups) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		if err := replies.check(flow); err != nil {
			yield(Message{}, err)
			return
		}
		var number int64
		for event, err := range intake.Messages(flow, 0, request) {
			if err != nil {
				yield(Message{}, err)
				return
			}
			number++
			if !yield(try(flow, event, number, replies, lookups), nil) {
				return
			}
		}
	}
}

func (r Replies) check(flow *config.Flow) error {
	names := flow.StepNames()
	for name := range r {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is a reply for step %q, but flow %s has only: %s", name, flow.Name, strings.Join(names, ", "))
		}
	}
	return nil
}

type run struct {
	flow    *config.Flow
	replies Replies
	seed    domain.Seed
	env     expr.Env
	calls   []Call
}

func try(flow *config.Flow, event domain.Event, number int64, replies Replies, lookups Lookups) Message {
	arrival := event.Data.(*domain.MessageAccepted).Arrival
	r := run{flow: flow, replies: replies, seed: arrival.Seed, env: expr.Env{
		Message: document.Stored((&domain.Message{Arrival: arrival}).Document().Type, event.Body, flow.Arrays),
		ID:      event.ID, Group: event.Group, Number: number, AcceptedAt: time.Now(), Steps: map[string]*document.Document{}, Lookups: lookups,
	}}
	if arrival.Envelope != nil {
		r.env.Headers = arrival.Headers
	}
	for i := range flow.Steps {
		r.step(&flow.Steps[i])
	}
	return Message{ID: event.ID, Group: event.Group, Sequence: arrival.Sequence, Calls: r.calls}
}

// missingReply is the error of reading a reply that was not given.
type missingReply struct{ step string }

func (m *missingReply) Error() string { return "there is no reply of step " + m.step }

func (r *run) reply(step string, body []byte, given bool) *document.Document {
	if given {
		return document.Stored("", body, r.flow.Arrays)
	}
	return document.Composed(0, func() (document.Value, error) { return nil, &missingReply{step} })
}

// add records a call, or what kept it from being worked out.
func (r *run) add(call Call, failure *steps.ExpressionError) {
	if failure != nil {
		if missing, ok := errors.AsType[*missingReply](failure); ok {
			call.Needs = missing.step
		} else if missing, ok := errors.AsType[*missingLookup](failure); ok {
			call.NeedsLookup = missing.name
		} else {
			call.Error = failure.Error()
		}
	}
	r.calls = append(r.calls, call)
}

func (r *run) step(step *config.Step) {
	call := Call{Step: step.Name, Backend: step.Backend}
	r.env.Key = r.seed.StepKey(step.Name, 0, 0)
	wanted, failure := steps.Wanted(step, &r.env)
	if wanted && step.Choice != nil {
		call.Backend, failure = steps.Choose(step.Choice, &r.env)
	}
	var chunks [][]byte
	if wanted && failure == nil && step.ForEach != nil {
		chunks, failure = steps.Cut(step.ForEach, &expr.Env{Message: r.env.Message, Headers: r.env.Headers})
	}
	body, given := r.replies[step.Name]
	switch {
	case failure != nil:
		r.add(call, failure)
	case !wanted:
		call.Skipped = "its `when` is false"
		r.add(call, nil)
		return
	case step.ForEach == nil:
		r.exchange(step, call, r.env.Message, r.reply(step.Name, body, given))
	case len(chunks) == 0:
		call.Skipped, body, given = "its `for_each` gives no items", []byte("[]"), true
		r.add(call, nil)
	default:
		r.chunks(step, call, chunks)
	}
	r.env.Steps[step.Name] = r.reply(step.Name, body, given)
}

func (r *run) chunks(step *config.Step, call Call, chunks [][]byte) {
	replies := make([]json.RawMessage, len(chunks))
	body, given := r.replies[step.Name]
	if given && (json.Unmarshal(body, &replies) != nil || len(replies) != len(chunks)) {
		call.Error = fmt.Sprintf("its reply must be a JSON array of %d, one for each chunk", len(chunks))
		r.add(call, nil)
		return
	}
	for i, chunk := range chunks {
		call.Chunk, call.Chunks = i+1, len(chunks)
		r.exchange(step, call, document.Stored(domain.JSONContent, chunk, nil), r.reply(step.Name, replies[i], given))
	}
}

// exchange works out one call, and the one that would undo it.
func (r *run) exchange(step *config.Step, call Call, input, reply *document.Document) {
	r.env.Key = r.seed.StepKey(step.Name, call.Chunk, 0)
	scope, key := &steps.Scope{Input: input, Env: &r.env}, r.env.Key
	undo := call
	request, failure := steps.Request(&step.Call, scope)
	if failure == nil && step.Batch != nil {
		var item []byte
		if item, failure = steps.BatchItem(nil, key, request, scope); failure == nil {
			request, failure = steps.BatchRequest(step, item)
		}
		call.Batch, key = step.Batch.Size, ""
	}
	if failure == nil {
		call.Request = operations.RequestOf(call.Backend, key, request)
		failure = r.judge(step, reply)
	}
	r.add(call, failure)
	if step.Compensate == nil {
		return
	}
	r.env.Steps[step.Name] = reply
	defer delete(r.env.Steps, step.Name)
	undo.Undo, undo.Backend = true, cmp.Or(step.Compensate.Backend, call.Backend)
	if request, failure = steps.Request(&step.Compensate.Call, scope); failure == nil {
		undo.Request = operations.RequestOf(undo.Backend, r.seed.CompensationKey(step.Name, call.Chunk, 0, 0), request)
	}
	r.add(undo, failure)
}

// judge applies ok_if to a reply that was given.
func (r *run) judge(step *config.Step, reply *document.Document) *steps.ExpressionError {
	if _, given := r.replies[step.Name]; !given || step.OkIf == nil {
		return nil
	}
	passed, err := step.OkIf.Bool(reply, &r.env)
	if passed {
		return nil
	}
	if err == nil {
		err = fmt.Errorf("`%s` is false for the reply given", step.OkIf)
	}
	return &steps.ExpressionError{Key: "ok_if", Cause: err}
}
