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

	calls   int
	waiting int // pending messages in the groups whose next call is for it
	probing bool
	reports int // findings on their way to the log; the gate is shut meanwhile
	// spell counts resumptions and reloads. What a call from an earlier spell found is stale.
	spell    int
	ramp     int // zero once traffic is back in full
	rampFrom domain.Time
	nextCall domain.Time
}

// admission is a gate's answer.
type admission struct {
	open, probe bool
	retryAt     domain.Time // when time alone may open it, or never
}

func (g *gate) admit(backend domain.Backend, now domain.Time) admission {
	probe := backend.State != domain.BackendActive
	switch {
	case g.reports > 0 || g.probing || (probe && !backend.Probing()) || (g.MaxCalls > 0 && g.calls >= g.MaxCalls):
		return admission{}
	case probe && now < backend.Until:
		return admission{retryAt: backend.Until}
	case !probe && g.ramp > 0 && g.calls >= g.ramp+int(now.Sub(g.rampFrom)/rampTick):
		return admission{retryAt: now.Add(rampTick)}
	case now < g.nextCall:
		return admission{retryAt: g.nextCall}
	default:
		return admission{open: true, probe: probe}
	}
}

func (g *gate) enter(probe bool, now domain.Time) {
	g.calls++
	g.probing = probe
	if g.Interval > 0 {
		if now.Sub(g.nextCall) > rateSlack {
			g.nextCall = now
		}
		g.nextCall = g.nextCall.Add(g.Interval)
	}
}

func (g *gate) leave(probe bool) {
	g.calls--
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

// Waiting counts the pending messages in the groups whose next call is for a backend.
func (c *Core) Waiting(backend string) int {
	if g := c.gates[backend]; g != nil {
		return g.waiting
	}
	return 0
}

// suspect reports whether a lane's backend is down, or only just back.
func (c *Core) suspect(l *lane) bool {
	g := l.gate
	return g != nil && (c.state.Control.Backend(g.health.Name).State != domain.BackendActive || (g.ramp > 0 && g.ramp < l.pool.workers))
}
