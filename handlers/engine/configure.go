package engine

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/handlers/steps"
	"millrace/internal/config"
)

// loaded is this node's own configuration, with its clients.
type loaded struct {
	file     *config.Config
	backends map[string]*backend
	record   domain.Configure
}

func (l *loaded) close() {
	for _, backend := range l.backends {
		backend.client.Close()
	}
}

// runtime is the configuration in force on this node: the flows that the log has, and its own settings for the rest.
type runtime struct {
	*loaded
	config     *config.Config
	position   domain.Position            // of the config.applied event in force
	versions   map[string]domain.Position // by flow
	unreadable map[string]error           // by flow
	// outdated means that another node has since recorded other flows, backends or sources.
	outdated bool
}

func (e *Engine) load(cfg *config.Config) (*loaded, error) {
	next := &loaded{file: cfg, backends: map[string]*backend{}}
	for name, settings := range cfg.Backends {
		backend, err := newBackend(settings)
		if err != nil {
			next.close()
			return nil, err
		}
		next.backends[name] = backend
		if err := e.router.serve(name); err != nil {
			next.close()
			return nil, fmt.Errorf("route calls to backend %s: %w", name, err)
		}
	}
	public := cfg.Public()
	next.record = domain.Configure{Public: public, Config: &domain.ConfigApplied{
		Digest: steps.Digest(string(public)), Flows: map[string]*domain.Plan{}, Backends: slices.Sorted(maps.Keys(cfg.Backends)),
		Sources: slices.Sorted(maps.Keys(cfg.Sources)),
	}}
	for name, flow := range cfg.Flows {
		next.record.Config.Flows[name] = steps.Plan(flow)
	}
	return next, nil
}

// Configure records a configuration and puts it in force. If it would strand
// unfinished work it is refused, and the old one stays.
func (e *Engine) Configure(cfg *config.Config, by domain.Actor) error {
	e.configuring.Lock()
	defer e.configuring.Unlock()
	next, err := e.load(cfg)
	if err != nil {
		return err
	}
	return e.ask(context.Background(), func(done core.Done) {
		e.proposed = next
		e.core.Control(next.record, by, func(err error) {
			switch {
			case e.proposed == nil:
			case err == nil: // the log had it already
				e.enforce(next)
			default:
				go next.close()
			}
			e.proposed = nil
			done(err)
		})
	})
}

// Adopt puts a configuration in force on this node alone, for one that comes back to a hub which may have a newer one.
func (e *Engine) Adopt(cfg *config.Config) error {
	next, err := e.load(cfg)
	if err == nil {
		e.update(func() { e.enforce(next) })
	}
	return err
}

// followConfig runs under the lock, once a configuration from any node has been folded.
func (e *Engine) followConfig(applied *domain.ConfigApplied) {
	switch inForce := e.inForce.Load(); {
	case e.proposed != nil && e.proposed.record.Config.Digest == applied.Digest:
		e.enforce(e.proposed)
		e.proposed = nil
	case inForce != nil:
		e.enforce(inForce.loaded)
	}
}

// enforce runs under the lock.
func (e *Engine) enforce(own *loaded) {
	next := e.combine(own)
	settings := core.Settings{Workers: map[string]int{}, Backends: map[string]core.BackendSettings{}}
	for name, pool := range own.file.Pools {
		settings.Workers[name] = pool.Workers
	}
	for name := range e.fold.State.Control.Backends {
		if backend := own.file.Backends[name]; backend != nil {
			settings.Backends[name] = backendSettings(backend)
		} else {
			settings.Backends[name], next.outdated = core.BackendSettings{Absent: true}, true
		}
	}
	e.core.Configure(settings)
	previous := e.inForce.Swap(next)
	if next.outdated && (previous == nil || !previous.outdated) {
		slog.Warn("another node has changed the hub's configuration: this one takes messages under the new flows, " +
			"and leaves their calls to the nodes that have it until it is reloaded or restarted with it too")
	}
	if previous != nil && previous.loaded != own {
		go previous.close() // a client may wait for its running calls
	}
	e.peers.hurry()
}

// combine puts the log's flows in place of the node's own.
func (e *Engine) combine(own *loaded) *runtime {
	state, combined := e.fold.State, *own.file
	next := &runtime{
		loaded: own, config: &combined, position: state.Control.Config, versions: map[string]domain.Position{}, unreadable: map[string]error{},
		outdated: !slices.Equal(own.record.Config.Sources, slices.Sorted(maps.Keys(state.Control.Sources))),
	}
	combined.Flows, combined.Sources = map[string]*config.Flow{}, maps.Clone(own.file.Sources)
	for name := range combined.Sources {
		if _, kept := state.Control.Sources[name]; !kept {
			delete(combined.Sources, name)
		}
	}
	for name, flow := range state.Control.Flows {
		next.versions[name], combined.Flows[name] = flow.Version, own.file.Flows[name]
		if plan := own.record.Config.Flows[name]; plan == nil || plan.Digest != state.Current(name).Digest {
			next.outdated = true
			if combined.Flows[name], next.unreadable[name] = e.flows.Of(name, state.Current(name)); combined.Flows[name] == nil {
				combined.Flows[name] = &config.Flow{Name: name}
			}
		}
	}
	return next
}

// Config returns the configuration in force.
func (e *Engine) Config() *config.Config { return e.inForce.Load().config }
