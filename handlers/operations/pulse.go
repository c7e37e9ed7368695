package operations

import (
	"context"
	"time"

	"millrace/internal/config"
)

// Pulse is the whole hub in a few figures.
type Pulse struct {
	Accepted, Completed, Pending, Failed int64
	// Wait and Work are the 99th percentiles of the slowest step, over the last five to ten seconds.
	Wait, Work time.Duration
}

// Pulse needs no database, and takes no longer for a backlog.
func (s *Service) Pulse() (pulse Pulse, err error) {
	e, err := s.engine()
	if err != nil {
		return pulse, err
	}
	for _, counts := range e.Counts() {
		pulse.Accepted += counts.Accepted
		pulse.Completed += counts.Completed
		pulse.Pending += counts.Pending
		pulse.Failed += counts.Failed
	}
	pools, _ := e.Pools()
	for _, pool := range pools {
		for _, step := range pool.Steps {
			pulse.Wait = max(pulse.Wait, step.Wait.Recent.Quantile(0.99))
			pulse.Work = max(pulse.Work, step.Work.Recent.Quantile(0.99))
		}
	}
	return pulse, nil
}

// InboxSize counts the open entries.
func (s *Service) InboxSize(ctx context.Context) (int, error) { return s.views.InboxSize(ctx) }

// Definitions returns the flows in force, as they are tuned.
func (s *Service) Definitions() (map[string]*config.Flow, error) {
	e, err := s.engine()
	if err != nil {
		return nil, err
	}
	return e.TunedConfig().Flows, nil
}
