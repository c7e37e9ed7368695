package engine

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/engine/core"
	"millrace/handlers/steps"
	"millrace/internal/config"
)

type backend struct {
	config       *config.Backend
	client       backends.Client
	destinations sync.Map // *config.Call to core.Destination
	// pace spreads out the calls that the core let go in turn, but that then all waited for the database. Nil without a rate.
	pace *rate.Limiter
}

// paceSlack is how much of a rate may go at once, so that ordinary delays of workers add no wait.
const paceSlack = 100 * time.Millisecond

func newBackend(settings *config.Backend) (*backend, error) {
	client, err := backends.Open(settings)
	if err != nil {
		return nil, fmt.Errorf("backend %s: %w", settings.Name, err)
	}
	b := &backend{config: settings, client: client}
	if interval := backendSettings(settings).Interval; interval > 0 {
		b.pace = rate.NewLimiter(rate.Every(interval), 1+int(paceSlack/interval))
	}
	return b, nil
}

// awaitTurn returns once a call to a backend is within its rate, and the lease is valid.
func (e *Engine) awaitTurn(ctx context.Context, name string) error {
	for {
		if err := e.lease.Await(ctx); err != nil {
			return err
		}
		pace := e.inForce.Load().backends[name].pace
		if pace == nil {
			return nil
		}
		if err := pace.Wait(ctx); err != nil || e.lease.Valid() {
			return err
		}
	}
}

func (b *backend) destination(flow *config.Flow, call *config.Call, step string) core.Destination {
	if known, ok := b.destinations.Load(call); ok {
		return known.(core.Destination)
	}
	where := fmt.Sprintf("%s %s%s", call.Method, b.client.Address(), call.Path)
	to := core.Destination{Address: domain.Address(steps.Digest(flow.Name, step, where))}
	if b.config.Kind == config.KindHTTP {
		to.Where = where
	}
	b.destinations.Store(call, to)
	return to
}

func backendSettings(b *config.Backend) core.BackendSettings {
	settings := core.BackendSettings{MaxCalls: b.MaxCalls, Policy: domain.BackendPolicy{
		Attempts: b.Retry.Attempts, Backoff: b.Retry.Backoff, MaxBackoff: b.Retry.MaxBackoff,
		SuspendAfter: b.Suspend.After, Wait: b.Suspend.Wait, MaxWait: b.Suspend.MaxWait,
	}}
	if b.Rate.Calls > 0 {
		settings.Interval = b.Rate.Per / time.Duration(b.Rate.Calls)
	}
	return settings
}

// ResumeBackend ends a suspension or a halt. It reads the backend's secret
// files again first, since mending one is what usually comes before.
func (e *Engine) ResumeBackend(ctx context.Context, name string, by domain.Actor) error {
	if err := e.refreshBackend(name); err != nil {
		return err
	}
	return e.Control(ctx, domain.SuspendBackend{Backend: name, Resume: true}, by)
}

// followResumptions does the same before this node learns that a person has resumed a backend through another.
func (e *Engine) followResumptions(events []domain.Event) {
	for i := range events {
		if resumed, ok := events[i].Data.(*domain.BackendResumed); ok && events[i].Actor != "" && e.peers.others.Load() {
			if err := e.refreshBackend(resumed.Backend); err != nil {
				slog.Warn("cannot read a backend's secrets again", "error", err)
			}
		}
	}
}

func (e *Engine) refreshBackend(name string) error {
	current := e.inForce.Load()
	if current == nil || current.backends[name] == nil {
		return nil
	}
	settings, err := current.config.RefreshBackend(name)
	if err != nil {
		return domain.Refusal(fmt.Sprintf("backend %s stays as it is, because its settings cannot be read again: %v", name, err))
	}
	spare, err := newBackend(settings)
	if err != nil {
		return domain.Refusal(err.Error())
	}
	e.fold.Lock()
	if next := *e.inForce.Load(); next.backends[name] == current.backends[name] { // or else a reload has just read them
		own := *next.loaded
		own.backends = maps.Clone(own.backends)
		own.backends[name], spare = spare, own.backends[name]
		next.loaded = &own
		e.inForce.Store(&next)
	}
	e.fold.Unlock()
	spare.client.Close()
	return nil
}
