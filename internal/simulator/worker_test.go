package simulator

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

// task is a job in a worker's hands.
type task struct {
	*hub
	job      *core.Job
	started  domain.Time
	results  []*domain.Result // by item; nil until known
	requests []*request       // of the items that have no result
	to       core.Destination

	calling, sent, cutShort, done bool
}

func (h *hub) work(job *core.Job) {
	t := &task{hub: h, job: job, started: h.now, results: make([]*domain.Result, len(job.Items))}
	h.tasks = append(h.tasks, t)
	h.checkLimits(job)
	deadline := domain.Time(0)
	for _, item := range job.Items {
		deadline = domain.Sooner(deadline, item.Deadline)
	}
	if deadline != 0 {
		h.later(deadline.Sub(h.now), t.cut)
	}
	h.later(h.upTo(5*time.Millisecond), t.perform)
}

// checkLimits looks at a job that has just been handed out.
func (h *hub) checkLimits(job *core.Job) {
	lead := job.Lead()
	flow, name := lead.Message.Key().Flow, lead.Backend()
	calls, groups := 0, map[domain.GroupKey]bool{}
	for _, t := range h.tasks {
		if other := t.job.Lead(); !t.job.Prepare && other.Backend() == name {
			calls++
		}
		for _, item := range t.job.Items {
			if key := item.Message.Key(); key.Flow == flow && (t.job != job || item == lead) {
				groups[key] = true
			}
		}
	}
	switch backend, limit := h.state.Control.Backend(name), h.setup.settings.Backends[name].MaxCalls; {
	case h.stopping || h.state.Control.Flows[flow].Paused != 0 || h.state.Group(lead.Message.Key()).PausedAt != 0:
		h.fail("message %d is given a worker while it should be held", lead.Message.Number)
	case !h.configuring && lead.Chunk == 0 && h.state.MaxGroups(flow) > 0 && len(groups) > h.state.MaxGroups(flow):
		h.fail("flow %s runs %d groups, past its max_groups", flow, len(groups))
	case job.Prepare:
	case backend.State != domain.BackendActive && (!lead.Probe || !backend.Probing() || h.now < backend.Until):
		h.fail("backend %s is called while it is %s", name, backend.State)
	case limit > 0 && calls > limit:
		h.fail("backend %s gets %d calls at once, past its max_calls", name, calls)
	}
}

func (t *task) document(item *core.Item) *document {
	return t.documentOf(t.log.body(item.Message.Document()))
}

func (t *task) perform() {
	if t.job.Prepare {
		t.results[0] = t.prepare(t.job.Lead())
		t.finish(nil)
		return
	}
	if t.job.Lead().Message.Number%3 == 0 && t.chance(0.1) {
		t.postpone()
		return
	}
	for i, item := range t.job.Items {
		if d := t.document(item); !item.Undo && d.flawAt(item.Step().Name, item.Chunk) == unmappable {
			t.results[i] = &domain.Result{Class: domain.ClassFail, Expression: true, Cause: "an expression failed"}
		} else {
			t.requests = append(t.requests, t.request(item, d))
		}
	}
	switch {
	case len(t.requests) == 0:
		t.finish(nil)
	case t.job.Announced():
		t.core.Announce(t.job, func() { t.later(t.upTo(time.Millisecond), t.call) })
		t.advance()
	default:
		t.call()
	}
}

func (t *task) prepare(item *core.Item) *domain.Result {
	switch d, step := t.document(item), item.Step(); {
	case step.Conditional && d.unwanted == step.Name:
		return &domain.Result{Class: domain.ClassOK, Skipped: true}
	case item.Backend() == "": // any would do, since the choice is recorded
		return &domain.Result{Class: domain.ClassOK, Chosen: pick(t.world, step.Among...)}
	case step.Parallel > 0:
		return &domain.Result{Class: domain.ClassOK, Split: &d.chunks}
	default:
		return nil
	}
}

// request stands for a mapping that uses all it can see: the document and the replies.
func (t *task) request(item *core.Item, d *document) *request {
	step, progress := item.Step(), item.Message.Progress
	parts := []string{item.Backend(), step.Request, string(d.body)}
	for i := range item.Index {
		earlier := progress.Step(i)
		for _, effect := range earlier.Effects() {
			parts = append(parts, string(t.log.body(effect.Reply)))
		}
	}
	if item.Undo {
		parts = append(parts, step.Runbook, string(t.log.body(progress.Effect(item.Target).Reply)))
	}
	if item.Message.Number%3 == 0 {
		parts = append(parts, t.lookUp(item))
	}
	return &request{
		number: item.Message.Number, part: part{step.Name, item.Chunk}, undo: item.Undo, once: item.Once(), afterUnknown: item.Unknown,
		backend: item.Backend(), probe: item.Probe, key: item.Key(), stepKey: item.StepKey(), bytes: strings.Join(parts, " "), document: d,
	}
}

// lookUp reads a lookup that never gives the same value twice.
func (t *task) lookUp(item *core.Item) string {
	if at := item.Message.Progress.LookedUpAt(item.Target); at != 0 {
		return string(t.log.body(domain.Content{Position: at}))
	}
	item.LookedUp = fmt.Append(nil, t.now)
	return string(item.LookedUp)
}

// postpone finds a lookup away, just as it is being refreshed.
func (t *task) postpone() {
	t.done, t.tasks = true, slices.DeleteFunc(t.tasks, func(other *task) bool { return other == t })
	t.core.Control(domain.LookupsRefreshed{All: true}, domain.Actor{}, func(error) {})
	t.core.Postponed(t.job, "a lookup is away", t.now.Add(t.upTo(time.Second)), t.now)
	t.advance()
}

func (t *task) call() {
	if t.calling = true; t.cutShort {
		t.cut()
		return
	}
	lead := t.job.Lead()
	name := lead.Backend()
	t.to = core.Destination{Address: domain.Address(lead.Step().Request), Where: name}
	b := t.backends[name]
	t.sent = b.receive(t.requests, func(a answer) {
		if t.hub.hub == t.hub && !t.done {
			t.answered(b, a)
		}
	})
}

// cut ends the call at a deadline or a stop.
func (t *task) cut() {
	if t.cutShort = true; t.calling && !t.done {
		t.finish(&domain.Result{Class: domain.ClassSuspend, Sent: t.sent, Interrupted: true, Cause: "the call was cut short"})
	}
}

func (t *task) answered(b *backend, a answer) {
	lead := t.requests[0]
	result := domain.Result{Class: domain.DefaultClass(a.status, lead.afterUnknown), Sent: t.sent, Status: a.status, RetryAfter: a.retryAfter}
	switch {
	case !t.sent:
		result.Class = domain.ClassSuspend
	case a.status == http.StatusNotFound && lead.undo && b.forgiving:
		result.Class, result.Overridden = domain.ClassOK, true
	}
	if result.Class != domain.ClassOK {
		result.Cause = fmt.Sprint("status ", a.status)
		t.finish(&result)
		return
	}
	for _, r := range t.requests {
		own := result
		own.Body, own.ContentType = replyTo(r.key), domain.JSONContent
		if !r.undo && r.document.flawAt(r.step, r.chunk) == unacceptable {
			own.Class, own.Unaccepted, own.Overridden, own.Cause = domain.ClassFail, true, true, "the reply fails ok_if"
		}
		t.results[slices.Index(t.results, nil)] = &own
	}
	t.finish(nil)
}

// finish brings the job back. Whole, if set, is the result of every item that was called.
func (t *task) finish(whole *domain.Result) {
	t.done, t.tasks = true, slices.DeleteFunc(t.tasks, func(other *task) bool { return other == t })
	for _, result := range append(slices.Clone(t.results), whole) {
		if result != nil {
			result.Started, result.Took = t.started, t.now.Sub(t.started)
		}
	}
	for _, r := range t.requests {
		t.witness.heard(r, whole)
	}
	switch {
	case t.job.Prepare && t.results[0] == nil:
		t.core.Wanted(t.job, t.now)
	case whole != nil && len(t.requests) > 1:
		t.sights[sightSplitBatch] = true
		t.core.Refused(t.job, whole, t.results, t.to, t.now)
	default:
		if whole != nil {
			t.results[slices.Index(t.results, nil)] = whole
		}
		t.core.Finished(t.job, t.results, t.to, t.now)
	}
	t.advance()
}
