package simulator

import (
	"net/http"
	"time"

	"millrace/domain"
)

// part is a step of a message, or one chunk of it.
type part struct {
	step  string
	chunk int
}

// request is one message's share of a call.
type request struct {
	backend string
	number  domain.Number
	part
	key, stepKey, bytes             string
	undo, once, probe, afterUnknown bool
	document                        *document
}

type answer struct {
	status     int // zero without a reply
	retryAfter time.Duration
}

// fate is what becomes of a call.
type fate struct {
	answer
	unreachable bool
	lands       bool // the backend carries it out, whatever the caller is told
	hangs       bool
	late        bool // it lands after the caller has given up
}

// backend carries out each key once, and undoes it on request.
type backend struct {
	*world
	// forgiving means that a compensation's 404 counts as success, since the backend then ignores the key for good.
	forgiving bool
	outage    fate
	downUntil domain.Time
}

func replyTo(key string) []byte { return []byte(key[:6]) }

func status(code int) fate { return fate{answer: answer{status: code}} }

func (b *backend) goDown() {
	b.outage = pick(b.world,
		fate{unreachable: true}, fate{hangs: true}, fate{answer: answer{http.StatusTooManyRequests, 2 * time.Second}},
		status(http.StatusTooManyRequests), status(http.StatusServiceUnavailable), status(http.StatusBadGateway), status(http.StatusFound),
		status(http.StatusUnauthorized), status(http.StatusForbidden), status(http.StatusInternalServerError), status(http.StatusNotFound),
	)
	b.downUntil = min(b.now.Add(b.upTo(10*time.Second)), epoch.Add(stormLength))
}

func (b *backend) fateOf(requests []*request) fate {
	// An address that is wrong for a while cannot be told from a key that is unknown, so compensations are spared it.
	if b.now < b.downUntil && (b.outage.status != http.StatusNotFound || !requests[0].undo) {
		return b.outage
	}
	for _, r := range requests {
		switch d, flaw := r.document, r.document.flawAt(r.step, r.chunk); {
		case r.undo && d.flaw != sound && d.indelible == r.step:
			return status(http.StatusBadRequest)
		case r.undo:
		case flaw == refused:
			return status(http.StatusUnprocessableEntity)
		case flaw == crashing:
			return status(http.StatusInternalServerError)
		case flaw == overloading:
			return status(http.StatusServiceUnavailable)
		case flaw == hanging:
			return fate{hangs: true}
		}
	}
	if lead := requests[0]; !lead.undo && lead.afterUnknown && b.witness.effect(lead).inTransit > 0 && b.chance(0.5) {
		return status(http.StatusConflict)
	}
	if b.chance(b.flukes) {
		f := pick(b.world, fate{}, fate{hangs: true}, fate{hangs: true, late: true}, status(http.StatusInternalServerError), status(http.StatusGatewayTimeout))
		f.lands = f.late || b.chance(0.7)
		return f
	}
	return fate{answer: answer{status: http.StatusOK}, lands: true}
}

// receive takes a call, and reports whether it could be sent. The answer comes later.
func (b *backend) receive(requests []*request, reply func(answer)) (sent bool) {
	f := b.fateOf(requests)
	took := b.upTo(300 * time.Millisecond)
	landing := b.upTo(took) - time.Microsecond
	if f.hangs {
		took = callTimeout
	}
	if f.late {
		landing, b.sights[sightLateLanding] = callTimeout+b.upTo(3*time.Second), true
	}
	for _, r := range requests {
		b.note("  call #%d %v undo=%t key=%.6s of %.6s [%s] %v: %+v", r.number, r.part, r.undo, r.key, r.stepKey, r.bytes, r.document, f)
		effect := b.witness.called(r, f.lands)
		if !f.lands {
			continue
		}
		effect.inTransit++
		b.after(landing, func() {
			effect.inTransit--
			if !b.carryOut(r, effect) && f.status == http.StatusOK {
				f.status = http.StatusNotFound
			}
			b.note("  landed #%d %v undo=%t: live=%t", r.number, r.part, r.undo, effect.live)
			b.witness.audit(b.witness.story(r.number))
		})
	}
	b.after(took, func() { reply(f.answer) })
	return !f.unreachable
}

// carryOut reports false for a compensation that finds nothing to undo.
func (b *backend) carryOut(r *request, e *effect) bool {
	switch {
	case !r.undo:
		e.known, e.live = true, !e.void
	case e.known || b.forgiving:
		e.live, e.void = false, true
	}
	return e.known
}
