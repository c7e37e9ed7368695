package engine

import (
	"github.com/sony/gobreaker"

	"millrace/domain"
)

// breaker lets gobreaker say when a backend has failed too often. When it may
// be tried again is for the log to say, since a breaker forgets on restart: so
// one that has tripped is replaced, and never goes half-open.
type breaker struct {
	settings gobreaker.Settings
	circuit  *gobreaker.TwoStepCircuitBreaker
}

func newBreaker(backend string, failures int) domain.Breaker {
	settings := gobreaker.Settings{
		Name:        backend,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return int(counts.ConsecutiveFailures) >= failures },
	}
	return &breaker{settings: settings, circuit: gobreaker.NewTwoStepCircuitBreaker(settings)}
}

func (b *breaker) Record(served bool) (tripped bool) {
	if done, err := b.circuit.Allow(); err == nil {
		done(served)
	}
	if tripped = !served && b.circuit.State() != gobreaker.StateClosed; tripped {
		b.circuit = gobreaker.NewTwoStepCircuitBreaker(b.settings)
	}
	return tripped
}
