package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/engine/core"
	"millrace/handlers/steps"
	"millrace/internal/config"
)

// runtime is a configuration in force, with its clients.
type runtime struct {
	config   *config.Config
	versions map[string]domain.Position // by flow
	backends map[string]*backend
}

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

// Configure records a configuration and puts it in force. If it would strand
// unfinished work it is refused, and the old one stays.
func (e *Engine) Configure(cfg *config.Config, by domain.Actor) error {
	e.configuring.Lock()
	defer e.configuring.Unlock()
	next := &runtime{config: cfg, versions: map[string]domain.Position{}, backends: map[string]*backend{}}
	for name, settings := range cfg.Backends {
		var err error
		if next.backends[name], err = newBackend(settings); err != nil {
			return err
		}
		if err := e.router.serve(name); err != nil {
			return fmt.Errorf("route calls to backend %s: %w", name, err)
		}
	}
	public := cfg.Public()
	applied := &domain.ConfigApplied{
		Digest: steps.Digest(string(public)), Flows: map[string]*domain.Plan{}, Backends: slices.Sorted(maps.Keys(cfg.Backends)),
		Sources: slices.Sorted(maps.Keys(cfg.Sources)),
	}
	for name, flow := range cfg.Flows {
		applied.Flows[name] = steps.Plan(flow)
	}
	return e.ask(context.Background(), func(done core.Done) {
		e.core.Control(domain.Configure{Config: applied, Public: public}, by, func(err error) {
			if err == nil {
				e.enforce(next)
			}
			done(err)
		})
	})
}

// enforce runs under the lock, once the configuration is in the log.
func (e *Engine) enforce(next *runtime) {
	settings := core.Settings{Workers: map[string]int{}, Backends: map[string]core.BackendSettings{}}
	for name, pool := range next.config.Pools {
		settings.Workers[name] = pool.Workers
	}
	for name, backend := range next.config.Backends {
		settings.Backends[name] = backendSettings(backend)
	}
	for name, flow := range e.fold.State.Control.Flows {
		next.versions[name] = flow.Version
	}
	e.core.Configure(settings)
	if previous := e.inForce.Swap(next); previous != nil {
		for _, backend := range previous.backends {
			backend.client.Close()
		}
	}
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

// Config returns the configuration in force.
func (e *Engine) Config() *config.Config { return e.inForce.Load().config }

// ResumeBackend ends a suspension or a halt. It reads the backend's secret
// files again first, since mending one is what usually comes before.
func (e *Engine) ResumeBackend(ctx context.Context, name string, by domain.Actor) error {
	if err := e.refreshBackend(name); err != nil {
		return err
	}
	return e.Control(ctx, domain.SuspendBackend{Backend: name, Resume: true}, by)
}

func (e *Engine) refreshBackend(name string) error {
	e.configuring.Lock()
	defer e.configuring.Unlock()
	current := e.inForce.Load()
	stale := current.backends[name]
	if stale == nil {
		return nil
	}
	settings, err := current.config.RefreshBackend(name)
	if err != nil {
		return domain.Refusal(fmt.Sprintf("backend %s stays as it is, because its settings cannot be read again: %v", name, err))
	}
	next := &runtime{config: current.config, versions: current.versions, backends: maps.Clone(current.backends)}
	if next.backends[name], err = newBackend(settings); err != nil {
		return domain.Refusal(err.Error())
	}
	e.inForce.Store(next)
	stale.client.Close()
	return nil
}
