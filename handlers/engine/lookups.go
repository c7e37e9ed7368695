package engine

import (
	"context"
	"errors"
	"fmt"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/handlers/engine/core"
	"millrace/handlers/lookups"
	"millrace/handlers/steps"
	"millrace/internal/lookup"
)

// useLookups lets a scope read the current lookups, unless its call has their values on record.
func (t *task) useLookups(ctx context.Context, item *core.Item, scope *steps.Scope) *steps.Recorder {
	if !t.flow.UsesLookups || scope.Env.Lookups != nil {
		return nil
	}
	recorder := steps.NewRecorder(&item.Call, t.loaded, func(name string) (lookup.Table, error) {
		table, err := t.valueMap(ctx, name)
		if away, is := errors.AsType[*lookups.AwayError](err); is {
			t.away = away
		}
		return table, err
	})
	scope.Env.Lookups = recorder
	return recorder
}

// stillWanted evaluates a condition that reads lookups once more, so that their values go on record with the call.
// Otherwise a restart might skip a step that had been called.
func (t *task) stillWanted(item *core.Item, scope *steps.Scope) *domain.Result {
	step := &t.flow.Steps[item.Index]
	if item.Undo || item.Chunk > 0 || len(step.When.Lookups()) == 0 {
		return nil
	}
	switch wanted, failure := steps.Wanted(step, scope.Env); {
	case failure != nil:
		return steps.Failed(&item.Call, failure)
	case !wanted:
		return &domain.Result{Class: domain.ClassOK, Skipped: true}
	default:
		return nil
	}
}

func (e *Engine) valueMap(ctx context.Context, name string) (lookup.Table, error) {
	inForce := e.inForce.Load()
	settings := inForce.config.Lookups[name]
	if settings == nil && inForce.outdated {
		return nil, &lookups.AwayError{Name: name, Cause: errors.New("this node's configuration lacks it; reload the node with the hub's current files")}
	}
	if settings == nil {
		return nil, fmt.Errorf("lookup %s is no longer configured", name)
	}
	return e.valueMaps.Get(ctx, settings, func() (lookups.Loaded, error) {
		var client backends.Client
		if settings.Backend != "" {
			if state, _ := e.BackendState(settings.Backend); state.Manual {
				return lookups.Loaded{}, fmt.Errorf("backend %s is suspended by hand", settings.Backend)
			}
			client = inForce.backends[settings.Backend].client
		}
		return lookups.Load(e.calls, settings, client)
	})
}

// refreshLookups commits a call's refresh ahead of its outcome, so that whatever follows that sees the new values.
// It fails only if the engine has stopped; the outcome is then not recorded either, and the call is repeated.
func (t *task) refreshLookups(request *backends.Request, got backends.Result) {
	if refresh := request.Refresh(got); refresh != nil {
		_ = t.ask(context.Background(), func(done core.Done) { t.core.Control(*refresh, domain.Actor{}, done) })
	}
}
