package operations

import (
	"context"
	"errors"
	"fmt"
	"time"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
	"millrace/projections"
)

const (
	// DefaultBulkRate is how many entries a second a bulk action takes, unless it is told otherwise.
	DefaultBulkRate = 5000
	bulkPage        = 1000
	bulkTicks       = 10 // a second
)

// RetryAll retries the entries that a filter picks.
func (s *Service) RetryAll(ctx context.Context, bulk wire.Bulk, actor string) (wire.BulkResult, error) {
	return s.InBulk(ctx, bulk, actor, RetryEntry, func(wire.BulkResult) {})
}

// DiscardAll discards the entries that a filter picks.
func (s *Service) DiscardAll(ctx context.Context, bulk wire.Bulk, actor string) (wire.BulkResult, error) {
	return s.InBulk(ctx, bulk, actor, DiscardEntry, func(wire.BulkResult) {})
}

// EntryAction is what to do with the inbox entry that was opened at a position.
type EntryAction func(entry domain.Position) domain.MessageAction

// RetryEntry is an [EntryAction].
func RetryEntry(entry domain.Position) domain.MessageAction { return domain.Retry{Entry: entry} }

// DiscardEntry is an [EntryAction].
func DiscardEntry(entry domain.Position) domain.MessageAction { return domain.Discard{Entry: entry} }

// InBulk acts on the entries that were open when it began, so a message that fails again is not taken twice.
func (s *Service) InBulk(ctx context.Context, bulk wire.Bulk, actor string, action EntryAction, progress func(wire.BulkResult)) (result wire.BulkResult, err error) {
	filter, err := bulkFilter(bulk)
	if err != nil {
		return result, err
	}
	rate := bulk.Rate
	if rate == 0 {
		rate = DefaultBulkRate
	}
	paging := projections.Paging{Limit: min(max(rate/bulkTicks, 1), bulkPage)}
	err = s.act(ctx, actor, bulk.Action, func(e *engine.Engine, by domain.Actor) error {
		if err := e.Sync(ctx); err != nil {
			return err
		}
		carryOut := e.ActOnUnfinished
		if _, retries := action(0).(domain.Retry); retries && bulk.Kind == domain.KindUnreadable {
			carryOut = func(ctx context.Context, orders []engine.Order, by domain.Actor) []error {
				return s.rereadAll(ctx, e, orders, by)
			}
		}
		for began := time.Now(); ; {
			page, err := s.views.Inbox(ctx, filter, paging)
			if err != nil {
				return err
			}
			if filter.UpTo == 0 {
				filter.UpTo = page.Position
			}
			orders := make([]engine.Order, len(page.Items))
			for i, entry := range page.Items {
				orders[i] = engine.Order{Number: entry.Number, Action: action(entry.Opened)}
			}
			if err := tally(&result, carryOut(ctx, orders, by)); err != nil || page.Next == "" {
				return err
			}
			progress(result)
			paging.Cursor = page.Next
			time.Sleep(time.Until(began.Add(time.Duration(result.Count) * time.Second / time.Duration(rate))))
		}
	})
	return result, err
}

func bulkFilter(bulk wire.Bulk) (projections.InboxFilter, error) {
	filter, err := filterOf(bulk.InboxFilter)
	switch {
	case err != nil:
	case bulk.Rate < 0:
		err = domain.Unclear("rate must be a positive number of entries a second")
	case bulk.Kind == domain.KindGap:
		err = domain.Unclear("a gap is not a failed message: send the missing number, or skip it in its group")
	case bulk.Kind == "":
		filter.Kinds = domain.RoutineKinds()
	}
	return filter, err
}

func tally(result *wire.BulkResult, outcomes []error) error {
	for _, err := range outcomes {
		switch _, refused := errors.AsType[domain.Refusal](err); {
		case err == nil:
			result.Count++
		case refused:
			result.Skipped++
		default:
			return fmt.Errorf("stopped after %d entries: %w", result.Count, err)
		}
	}
	return nil
}
