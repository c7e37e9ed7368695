package operations

import (
	"context"
	"fmt"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/handlers/engine/core"
	"millrace/internal/wire"
	"millrace/projections"
)

const maxWorkers = 100_000

// Pools says where each pool's time has gone in the last five to ten seconds.
func (s *Service) Pools(paging projections.Paging) (wire.List[wire.Pool], error) {
	e, err := s.engine()
	if err != nil {
		return wire.List[wire.Pool]{}, err
	}
	pools, position := e.Pools()
	page := pageByName(pools, position, paging, func(p core.PoolStatistics) string { return p.Name })
	return listOf(page, func(p core.PoolStatistics) wire.Pool {
		pool := wire.Pool{Name: p.Name, Workers: p.Workers, Busy: p.Busy, Queued: p.Queued, Diagnosis: p.Diagnosis, Steps: []wire.PoolStep{}}
		for _, step := range p.Steps {
			pool.Steps = append(pool.Steps, wire.PoolStep{
				Flow: step.Flow, Step: step.Step, Queued: step.Queued, Busy: step.Busy,
				Wait: timesOf(&step.Wait.Recent), Work: timesOf(&step.Work.Recent),
			})
		}
		return pool
	}), nil
}

func timesOf(h *core.Histogram) wire.Times {
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	return wire.Times{Count: h.Count, Mean: milliseconds(h.Mean()), P50: milliseconds(h.Quantile(0.5)), P99: milliseconds(h.Quantile(0.99))}
}

// ResizePool sets a pool's workers until the next reload.
func (s *Service) ResizePool(ctx context.Context, name string, resize wire.Resize, actor string) error {
	return s.act(ctx, actor, resize.Action, func(e *engine.Engine, by domain.Actor) error {
		if err := known("pool", name, e.Config().Pools); err != nil {
			return err
		}
		if resize.Workers < 1 || resize.Workers > maxWorkers {
			return domain.Unclear(fmt.Sprintf(`workers must be from 1 to %d, as in {"workers": 16}; to stop calls, pause the flow`, maxWorkers))
		}
		return e.Control(ctx, domain.ResizePool{Pool: name, Workers: resize.Workers}, by)
	})
}

// TuneFlow sets a flow's window or max_groups until the next reload.
func (s *Service) TuneFlow(ctx context.Context, name string, tune wire.Tune, actor string) error {
	return s.act(ctx, actor, tune.Action, func(e *engine.Engine, by domain.Actor) error {
		cfg := e.Config()
		if err := known("flow", name, cfg.Flows); err != nil {
			return err
		}
		tuning := domain.Tuning{MaxGroups: tune.MaxGroups}
		switch {
		case tune.Window == "" && tune.MaxGroups == nil:
			return domain.Unclear(`say what to change, as in {"window": "10s"} or {"max_groups": 5}`)
		case tune.MaxGroups != nil && *tune.MaxGroups < 0:
			return domain.Unclear("max_groups must be a positive number, or 0 for no limit")
		case tune.Window != "":
			window, err := time.ParseDuration(tune.Window)
			if err != nil || window <= 0 {
				return domain.Unclear(fmt.Sprintf("window %q is not a positive duration such as 10s", tune.Window))
			}
			flow := cfg.Flows[name]
			for _, backend := range flow.Backends() {
				if timeout := cfg.Backends[backend].TimeoutIn(flow); flow.Deadline > 0 && flow.Deadline <= window+timeout {
					return domain.Unclear(fmt.Sprintf("the flow's deadline of %s must be longer than the window plus the %s timeout of backend %s: choose a shorter window", flow.Deadline, timeout, backend))
				}
			}
			tuning.Window = &window
		}
		return e.Control(ctx, domain.TuneFlow{Flow: name, Tuning: tuning}, by)
	})
}
