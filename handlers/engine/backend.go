package engine

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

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
}

func newBackend(settings *config.Backend) (*backend, error) {
	client, err := backends.Open(settings)
	if err != nil {
		return nil, fmt.Errorf("backend %s: %w", settings.Name, err)
	}
	return &backend{config: settings, client: client}, nil
}

func (b *backend) destination(flow *config.Flow, call *config.Call, step string) core.Destination {
	if known, ok := b.destinations.Load(call); ok {
		return known.(core.Destination)
	}
	where := fmt.Sprintf("%s %s%s", call.Method, b.client.Address(), call.Path)
	to := core.Destination{Address: domain.Address(steps.Digest(flow.Name, step, where)), Where: where}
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
