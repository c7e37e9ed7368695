package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/outbox"
)

const (
	// handoverPatience is how long an action waits for its group to find a node. It outlasts the lease of a dead one.
	handoverPatience = 15 * time.Second
	handoverPause    = 50 * time.Millisecond
)

// errand is some actions for whichever nodes run their groups: either one on a group, or any number on messages.
type errand struct {
	By     domain.Actor
	Group  *groupOrder `json:",omitempty"`
	Orders []messageOrder
	Ended  bool // its one message may have ended
}

type groupOrder struct {
	Key    domain.GroupKey
	Action domain.Portable[domain.GroupAction]
}

type messageOrder struct {
	Number domain.Number
	Action domain.Portable[domain.MessageAction]
}

func (r errand) size() int {
	if r.Group != nil {
		return 1
	}
	return len(r.Orders)
}

// only keeps the actions in some places.
func (r errand) only(places []int) errand {
	if r.Group == nil {
		all := r.Orders
		r.Orders = nil
		for _, place := range places {
			r.Orders = append(r.Orders, all[place])
		}
	}
	return r
}

// dispatch has each action carried out by the node that runs its group, and gives the outcomes.
func (e *Engine) dispatch(ctx context.Context, r errand) []error {
	if err := e.getCurrent(ctx); err != nil {
		return slices.Repeat([]error{err}, r.size())
	}
	outcomes := e.doHere(ctx, r)
	for end := time.Now().Add(handoverPatience); ; {
		byHolder := map[domain.Epoch][]int{}
		for place, outcome := range outcomes {
			if elsewhere, ok := errors.AsType[core.ElsewhereError](outcome); ok && time.Now().Before(end) {
				byHolder[elsewhere.Holder] = append(byHolder[elsewhere.Holder], place)
			} else if ok {
				outcomes[place] = outbox.ErrNoAnswer
			}
		}
		if len(byHolder) == 0 {
			return outcomes
		}
		var asking sync.WaitGroup
		for holder, places := range byHolder {
			asking.Go(func() {
				for i, outcome := range e.doAt(ctx, holder, r.only(places)) {
					outcomes[places[i]] = outcome
				}
			})
		}
		asking.Wait()
	}
}

// doAt asks a shard's holder, or waits a moment for one to turn up.
func (e *Engine) doAt(ctx context.Context, holder domain.Epoch, r errand) []error {
	if holder == 0 {
		time.Sleep(handoverPause)
		return e.doHere(ctx, r)
	}
	var answers []verdict
	text, err := json.Marshal(r)
	if err == nil {
		text, err = e.lookups.Ask(ctx, holder, text)
	}
	if err == nil {
		err = json.Unmarshal(text, &answers)
	}
	if err == nil {
		err = e.feed.CatchUp(ctx) // callers go on to look at what the actions did
	}
	switch {
	case errors.Is(err, outbox.ErrNotBegun):
		return slices.Repeat([]error{core.ElsewhereError{}}, r.size())
	case err != nil:
		return slices.Repeat([]error{err}, r.size())
	}
	outcomes := make([]error, r.size())
	for i := range outcomes {
		outcomes[i] = answers[min(i, len(answers)-1)].outcome()
	}
	return outcomes
}

// runErrands begins what other nodes have asked of this one. One that has handed over its
// last shard begins nothing, since it may be gone before it can answer.
func (e *Engine) runErrands(ctx context.Context, holds bool) error {
	if !holds && e.peers.stopping.Load() {
		return e.lease.DeclineErrands(ctx)
	}
	errands, err := e.lease.TakeErrands(ctx)
	for _, asked := range errands {
		e.peers.errands.Add(1)
		go func() {
			defer e.peers.errands.Add(-1)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handoverPatience)
			defer cancel()
			if err := e.runErrand(ctx, asked); err != nil {
				slog.Warn("another node is left without the answer to an action", "error", err)
			}
		}()
	}
	return err
}

func (e *Engine) runErrand(ctx context.Context, asked outbox.Errand) error {
	var r errand
	err := json.Unmarshal(asked.Request, &r)
	if err == nil {
		err = e.getCurrent(ctx)
	}
	answers := []verdict{verdictOf(err)} // one stands for all
	if err == nil {
		answers = nil
		for _, outcome := range e.doHere(ctx, r) {
			answers = append(answers, verdictOf(outcome))
		}
	}
	text, err := json.Marshal(answers)
	if err != nil {
		return err
	}
	return e.lookups.Answer(ctx, asked, text)
}

// verdict is the outcome of an action on its way back. The zero verdict is success.
type verdict struct {
	Elsewhere bool           `json:",omitempty"`
	Refusal   domain.Refusal `json:",omitempty"`
	Unclear   domain.Unclear `json:",omitempty"`
	Failure   string         `json:",omitempty"`
}

func verdictOf(outcome error) (v verdict) {
	_, v.Elsewhere = errors.AsType[core.ElsewhereError](outcome)
	v.Refusal, _ = errors.AsType[domain.Refusal](outcome)
	v.Unclear, _ = errors.AsType[domain.Unclear](outcome)
	switch {
	case outcome == nil || v != (verdict{}):
	case outbox.IsOutage(outcome): // its text names the database's address and user
		v.Failure = outbox.ErrUnavailable.Error()
	default:
		v.Failure = outcome.Error()
	}
	return v
}

func (v verdict) outcome() error {
	switch {
	case v.Elsewhere:
		return core.ElsewhereError{}
	case v.Refusal != "":
		return v.Refusal
	case v.Unclear != "":
		return v.Unclear
	case v.Failure != "":
		return fmt.Errorf("%w (%s)", outbox.ErrNoAnswer, v.Failure)
	default:
		return nil
	}
}
