// Package sources fetches records from files, tables, topics and schedules, and hands them to intake.
//
// Every kind delivers at least once, and gives a record the same key each time; the log makes that exactly once.
package sources

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/internal/config"
)

// Kind is one sort of source. Each has a file, which adds it to kinds under its name in the configuration.
type Kind struct {
	// Open connects. ctx lasts as long as the Reader is used.
	Open func(ctx context.Context, setup Setup) (Reader, error)
	// Check tries the source for `doctor`, takes nothing from it, and says what it found.
	Check func(ctx context.Context, source *config.Source) (string, error)
}

var kinds = map[string]Kind{}

// Setup is what a source is opened with.
type Setup struct {
	Source *config.Source
	Flow   *config.Flow
	// Pool leads to the hub's own database, where a kind keeps its place. Wrap its errors in [HubError].
	Pool *pgxpool.Pool
}

// Reader is an open source. It is closed after any error, and whenever the source or its flow is stopped.
type Reader interface {
	// Poll hands what is there to in, and acknowledges it once that has returned. With more, it
	// is called again at once; so a kind that is pushed to waits a moment for records, and says more.
	// It must return soon after ctx ends. An error counts towards a suspension, and is best a [*Failure].
	Poll(ctx context.Context, in *Intake) (more bool, err error)
	Close()
}

// Failure says in plain words why a source cannot be read, and what to do.
type Failure struct{ Cause, Fix string }

func (f *Failure) Error() string { return f.Cause }

// HubError is a failure of the hub's own database, which says nothing of the source.
type HubError struct{ Err error }

func (e HubError) Error() string { return e.Err.Error() }
func (e HubError) Unwrap() error { return e.Err }

// failureOf makes any error fit to store and show.
func failureOf(source *config.Source, err error) *Failure {
	failure := Failure{Cause: err.Error()}
	if known, ok := errors.AsType[*Failure](err); ok {
		failure.Fix = known.Fix
	}
	failure.Fix = cmp.Or(failure.Fix, "Check that the source is running, and that its settings are right.")
	var hidden []string
	if address, err := url.Parse(source.URL.Reveal()); err == nil && address.User != nil {
		hidden = append(hidden, source.URL.Reveal(), source.Address())
		if password, _ := address.User.Password(); password != "" {
			hidden = append(hidden, password, config.Hidden)
		}
	}
	for _, secret := range source.Substituted {
		if !secret.IsZero() {
			hidden = append(hidden, secret.Reveal(), config.Hidden)
		}
	}
	hide := strings.NewReplacer(hidden...)
	return &Failure{Cause: domain.MakeStorable(hide.Replace(failure.Cause)), Fix: domain.MakeStorable(hide.Replace(failure.Fix))}
}

// Check tries a source without taking anything from it.
func Check(ctx context.Context, source *config.Source) (found string, failure *Failure) {
	found, err := kinds[source.Kind].Check(ctx, source)
	if err != nil {
		return "", failureOf(source, err)
	}
	return found, nil
}
