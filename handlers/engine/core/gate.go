package core

import (
	"time"

	"millrace/domain"
)

const (
	// After an outage a backend gets rampStart calls at once. Each call that
	// it finishes adds one, and so does each rampTick, in case those calls hang.
	rampStart = 2
	rampTick  = 250 * time.Millisecond
	rampEnd   = 4096
	// rateSlack lets a rate make up for a timer that fires late.
	rateSlack = 3 * time.Millisecond
)

// gate decides whether a backend may be called now.
type gate struct {
	BackendSettings
	health domain.Health

	calls   allowance
	probing bool
	reports int // findings on their way to the log; the gate is shut meanwhile
	// spell counts resumptions and reloads. What a call from an earlier spell found is stale.
	spell    int
	ramp     int // zero once traffic is back in full
	rampFrom domain.Time
	nextCall domain.Time
	turns    spans // under the rate, while other nodes share it
	paced    int   // calls since it last asked for turns
}

// admission is a gate's answer.
type admission struct {
	open, probe bool
	retryAt     domain.Time // when time alone may open it, or never
}

func (g *gate) admit(backend domain.Backend, sharing bool, now domain.Time) admission {
	probe := backend.State != domain.BackendActive
	switch {
	case g.reports > 0 || g.probing || (probe && !backend.Probing()) || g.calls.full(sharing):
		return admission{}
	case probe && now < backend.Until:
		return admission{retryAt: backend.Until}
	case !probe && g.ramp > 0 && g.calls.running >= g.ramp+int(now.Sub(g.rampFrom)/rampTick):
		return admission{retryAt: now.Add(rampTick)}
	case now < g.nextCall:
		return admission{retryAt: g.nextCall}
	case sharing && g.Interval > 0 && g.turns.next(now) != now:
		return admission{retryAt: g.turns.next(now)}
	default:
		return admission{open: true, probe: probe}
	}
}

func (g *gate) enter(probe bool, now domain.Time) {
	g.calls.running++
	g.probing = probe
	if g.Interval > 0 {
		g.paced++
		if now.Sub(g.nextCall) > rateSlack {
			g.nextCall = now
		}
		g.nextCall = g.nextCall.Add(g.Interval)
	}
}

// demand guesses how many turns it will use: each call that waits may have others of its group behind it.
func (g *gate) demand(queued int) int {
	made := g.paced
	g.paced = 0
	return queued + 2*made
}

func (g *gate) leave(probe bool) {
	g.calls.running--
	g.probing = g.probing && !probe
	if g.ramp > 0 {
		g.ramp = (g.ramp + 1) % rampEnd
	}
}

func (c *Core) reopen(g *gate, now domain.Time) {
	g.spell++
	g.probing, g.ramp, g.rampFrom = false, rampStart, now
	g.health.Breaker = c.newBreaker(g.health.Name, g.Policy.SuspendAfter)
}

// suspect reports whether a lane's backend is down, or only just back.
func (c *Core) suspect(l *lane) bool {
	g := l.gate
	return g != nil && (c.state.Control.Backend(g.health.Name).State != domain.BackendActive || (g.ramp > 0 && g.ramp < l.pool.workers))
}
