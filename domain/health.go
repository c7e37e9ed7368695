package domain

import (
	"fmt"
	"slices"
	"time"
)

// BackendPolicy holds a backend's settings for retries and suspension.
type BackendPolicy struct {
	Attempts            int
	Backoff, MaxBackoff time.Duration
	SuspendAfter        int
	Wait, MaxWait       time.Duration
}

// pause is the wait after a message's nth attempt, less up to a fifth of jitter.
func (p BackendPolicy) pause(attempt int, jitter float64) time.Duration {
	pause, limit := p.Backoff, max(p.MaxBackoff, p.Backoff)
	for ; attempt > 1 && pause < limit; attempt-- {
		pause += min(pause, limit-pause)
	}
	return pause - time.Duration(float64(pause)*jitter/5)
}

// Breaker counts a backend's failures in a row.
type Breaker interface {
	// Record takes one outcome, and reports whether there have now been too many failures.
	Record(served bool) (tripped bool)
}

// Verdict is what a result costs its message.
type Verdict struct {
	Class   Class
	Attempt int // attempts spent so far
	Due     Time
	Final   bool
}

// Health tells a backend's faults from its messages' faults. It holds only
// recent evidence, which a restart may forget: the message then gets the
// benefit of the doubt.
type Health struct {
	Name    string
	Policy  BackendPolicy
	Breaker Breaker

	served  Time            // when the latest call that the backend served began
	streak  []Number        // the messages that the breaker counts only once, and has counted
	missing map[Address]int // 404s in a row at addresses that have never worked
}

// Circumstances are what the judge needs beyond the call itself.
type Circumstances struct {
	// Outage means that the backend was known to be down at some time during the call.
	Outage bool
	// Unconfirmed is the step's address, if it has never succeeded there.
	Unconfirmed Address
	// Where names that address for people. It is empty unless the backend speaks HTTP.
	Where string
}

// Judge decides what a result means for its message and, if anything, for its backend.
func (h *Health) Judge(call *Call, r *Result, in Circumstances, now Time) (Verdict, *Report) {
	verdict := Verdict{Class: r.Class, Attempt: call.Try().Attempts}
	switch {
	case r.Skipped || r.Split != nil || r.Chosen != "":
		return verdict, nil
	case r.Interrupted:
		verdict.Class = ClassSuspend
		return verdict, nil
	case call.UndoesDoubt() && r.Status == statusNotFound && (r.Class == ClassOK || r.Class == ClassFail):
		return h.notFoundYet(call, r, now), h.serve(call, r)
	case r.Class == ClassOK:
		delete(h.missing, in.Unconfirmed)
		return verdict, h.serve(call, r)
	case r.Class != ClassFail:
		return h.blame(call, r, in, now)
	case h.wrongAddress(r, in.Unconfirmed):
		verdict.Class = ClassHalt
		return verdict, &Report{Finding: FoundMisconfigured, Outage: h.neverWorked(call, r, in.Where)}
	}
	verdict.Attempt++
	verdict.Final = true
	if r.Status == 0 { // an expression failed, and no call was made
		return verdict, nil
	}
	return verdict, h.serve(call, r)
}

// serve notes that the backend dealt with a call. A refusal counts: only a working backend refuses.
func (h *Health) serve(call *Call, r *Result) *Report {
	h.served, h.streak = max(h.served, r.Started), h.streak[:0]
	h.Breaker.Record(true)
	if call.Probe {
		return &Report{Finding: FoundUp, Outage: Outage{Backend: h.Name}}
	}
	return nil
}

// ServedElsewhere notes that the backend dealt with another node's call, which began at a time.
func (h *Health) ServedElsewhere(started Time) { h.served = max(h.served, started) }

// notFoundYet judges the 404 of a compensation that may have overtaken the
// call it undoes. Only the last attempt believes it.
func (h *Health) notFoundYet(call *Call, r *Result, now Time) Verdict {
	verdict := Verdict{Class: r.Class, Attempt: call.Try().Attempts + 1}
	if verdict.Final = verdict.Attempt >= h.Policy.Attempts; !verdict.Final {
		verdict.Class, verdict.Due = ClassRetry, h.due(call, verdict.Attempt, now)
	}
	return verdict
}

func (h *Health) wrongAddress(r *Result, address Address) bool {
	if address == "" || r.Status == 0 {
		return false
	}
	if r.Overridden || (r.Status != statusNotFound && r.Status != statusMethodNotAllowed) {
		delete(h.missing, address)
		return false
	}
	if h.missing == nil {
		h.missing = map[Address]int{}
	}
	h.missing[address]++
	return h.missing[address] >= h.Policy.SuspendAfter
}

func (h *Health) neverWorked(call *Call, r *Result, where string) Outage {
	if where == "" {
		return Outage{
			Backend: h.Name,
			Cause:   fmt.Sprintf("step %s has never worked, and fails for every message: %s", call.Step().Name, r.Cause),
			Fix: "Mend what the step names at the backend, and resume it; or correct the backend's url, and reload the configuration. " +
				"If you correct the step instead, the waiting messages reach the inbox, where a retry uses the new step.",
		}
	}
	return Outage{
		Backend: h.Name,
		Cause:   fmt.Sprintf("wrong address: %s answers %d to every message of step %s, and has never accepted one", where, r.Status, call.Step().Name),
		Fix: fmt.Sprintf("Correct the backend's url, and reload the configuration. "+
			"If you correct the step's path or method instead, the waiting messages reach the inbox, where a retry uses the new step. "+
			"If the address is right, give the backend `on_status: {%d: fail}`.", r.Status),
	}
}

// blame judges a failure that may pass.
func (h *Health) blame(call *Call, r *Result, in Circumstances, now Time) (Verdict, *Report) {
	try := call.Try()
	free := in.Outage || call.Probe || !r.Sent || r.Status == statusTooManyRequests
	ownFault := !free && try.FailedAt != 0 && h.served > try.FailedAt
	// A suspect has spent attempts, and others were served after it began to fail. Alone, it is no sign of an outage.
	suspect := !free && try.Attempts > 0 && h.served > try.FirstAt
	report := &Report{Outage: Outage{Backend: h.Name, Cause: r.Cause, Fix: r.Fix}, RetryAfter: r.RetryAfter, Policy: h.Policy}
	silent := r.Status == 0 && !try.Replied && h.served <= Sooner(try.FirstAt, r.Started)
	switch {
	case r.Class == ClassHalt && !ownFault:
		report.Finding = FoundMisconfigured
	case call.Probe:
		report.Finding = FoundStillDown
	case r.RetryAfter > 0:
	case in.Outage || ownFault:
		report = nil
	case silent && r.Class == ClassRetry && try.Attempts+1 >= h.Policy.Attempts:
	case !h.strike(call.Message.Number, r.Class == ClassRetry || suspect):
		report = nil
	}
	verdict := Verdict{Class: r.Class, Attempt: try.Attempts}
	switch {
	case ownFault || (r.Class == ClassRetry && !free && report == nil):
		verdict.Attempt++
		if verdict.Final = verdict.Attempt >= h.Policy.Attempts; !verdict.Final {
			verdict.Due = h.due(call, verdict.Attempt, now)
		}
	case report == nil && suspect:
		// The backend may be down after all, so this costs nothing, and the pauses double as those of probes would.
		verdict.Due = now.Add(min(max(now.Sub(h.served), h.Policy.Backoff), max(h.Policy.MaxWait, h.Policy.Wait)))
	case report == nil && !in.Outage:
		// Nothing holds the message back but this pause, and it must not outlast a suspension.
		verdict.Due = min(h.due(call, 1, now), now.Add(h.Policy.Wait))
	}
	return verdict, report
}

// strike counts a failure against the backend, and reports whether that trips the breaker.
func (h *Health) strike(number Number, once bool) bool {
	if once {
		if slices.Contains(h.streak, number) {
			return false
		}
		h.streak = append(h.streak, number)
	}
	tripped := h.Breaker.Record(false)
	if tripped {
		h.streak = h.streak[:0]
	}
	return tripped
}

func (h *Health) due(call *Call, attempt int, now Time) Time {
	jitter := float64(call.SpanID()[0]) / 256 // random, yet the same in a replay
	return now.Add(h.Policy.pause(attempt, jitter))
}
