// Package brokers holds what the sources and backends of Kafka and NATS share: how to connect, and what an error means.
package brokers

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	"millrace/internal/config"
)

// Refusal is a broker's own answer that it did not do what was asked.
type Refusal struct {
	Reason     Reason
	Cause, Fix string
}

func (r *Refusal) Error() string { return r.Cause }

// Reason sorts refusals by what can be done about them.
type Reason int

// The reasons.
const (
	SignIn    Reason = iota // the credentials are wrong
	Forbidden               // the user lacks a right
	Away                    // nothing can be stored for now
	BadRecord               // this record never will be
)

func tlsOf(broker *config.Broker) (*tls.Config, error) {
	if broker.TLS == nil {
		return nil, nil
	}
	return broker.TLS.Client(x509.NewCertPool())
}

// Await runs a library call that takes no context. If ctx ends first, the call
// goes on unwatched, and discard is given whatever it makes after all.
func Await[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	ended := make(chan outcome)
	go func() {
		value, err := call()
		select {
		case ended <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case got := <-ended:
		return got.value, got.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// Run is [Await] for a call that makes nothing.
func Run(ctx context.Context, call func() error) error {
	_, err := Await(ctx, func() (struct{}, error) { return struct{}{}, call() }, func(struct{}) {})
	return err
}
