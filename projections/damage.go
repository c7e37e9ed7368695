package projections

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/domain"
	"millrace/outbox"
)

// ErrDamaged means that the projections cannot be what the log made them.
var ErrDamaged = errors.New("the projections are damaged: run `millrace rebuild`, which makes them anew from the log")

// damaged blames an error on the tables, if they can be its cause.
func damaged(err error) error {
	if err == nil || errors.Is(err, ErrDamaged) || errors.Is(err, ErrMoved) || outbox.IsOutage(err) || errors.Is(err, context.Canceled) || pgconn.Timeout(err) {
		return err
	}
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused {
		// Bad data, a broken constraint, a missing table or column, or a corrupt file; but not a missing privilege.
		if !slices.Contains([]string{"22", "23", "42", "XX"}, refusal.Code[:2]) || refusal.Code == "42501" {
			return err
		}
	}
	return fmt.Errorf("%w; %w", err, ErrDamaged)
}

// checkWhole holds a loaded state against the counts that were stored with it.
func checkWhole(state *domain.State, counts map[string]domain.Counts) error {
	for name := range state.Control.Flows {
		if state.Current(name) == nil {
			return fmt.Errorf("flow %s has no plan", name)
		}
	}
	unfinished := map[string]int64{}
	for m := range state.Messages() {
		if state.PlanOf(m) == nil || (m.Active && m.Progress == nil && !m.Dormant()) || (m.State == domain.Failed && m.Entry() == nil) {
			return fmt.Errorf("message %d is incomplete", m.Number)
		}
		unfinished[m.Key().Flow]++
	}
	for flow, count := range counts {
		if want := count.Pending + count.Failed; unfinished[flow] != want {
			return fmt.Errorf("flow %s should have %d unfinished messages, and has %d", flow, want, unfinished[flow])
		}
	}
	return nil
}
