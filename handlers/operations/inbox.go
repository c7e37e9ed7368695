package operations

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

func filterOf(f wire.InboxFilter) (projections.InboxFilter, error) {
	filter := projections.InboxFilter{Flow: f.Flow, Group: f.Group, Backend: f.Backend, Step: f.Step, Cause: f.Cause}
	switch {
	case !domain.Storable(f.Flow + f.Group + f.Backend + f.Step + f.Cause):
		return filter, domain.Unclear("a filter holds a NUL character, which nothing in the inbox does")
	case f.Kind == "":
	case slices.Contains(domain.Kinds(), f.Kind):
		filter.Kinds = []domain.Kind{f.Kind}
	default:
		return filter, domain.Unclear(fmt.Sprintf("kind %q is not one of %v", f.Kind, domain.Kinds()))
	}
	return filter, nil
}

func entryOf(entry domain.Entry, m wire.Message, evidence []byte) wire.Entry {
	return wire.Entry{
		Kind: entry.Kind, Number: m.Number, Flow: m.Flow, Group: m.Group, ID: m.ID, Step: entry.Step, Chunk: entry.Chunk, Backend: entry.Backend,
		Since: entry.OpenedAt.UTC(), Cause: causeOf(entry, evidence), Fix: entry.Fix, Runbook: entry.Runbook,
		InEffect: entry.InEffect, ConflictsWith: entry.With, Source: entry.Source, Place: entry.Place,
	}
}

// Inbox lists open entries, oldest first.
func (s *Service) Inbox(ctx context.Context, f wire.InboxFilter, paging projections.Paging) (wire.List[wire.Entry], error) {
	filter, err := filterOf(f)
	if err != nil {
		return wire.List[wire.Entry]{}, err
	}
	page, err := s.views.Inbox(ctx, filter, paging)
	if err != nil {
		return wire.List[wire.Entry]{}, err
	}
	list := listOf(page, func(e projections.Entry) wire.Entry {
		return entryOf(e.Entry, wire.Message{Number: e.Number, Flow: e.Flow, Group: e.Group, ID: e.ID}, e.Excerpt)
	})
	return list, s.addCalls(ctx, list.Items, list.Position)
}

// listedCallBytes bounds the requests and replies in one page; the message itself always shows them.
const listedCallBytes = 4 << 20

func (s *Service) addCalls(ctx context.Context, entries []wire.Entry, position domain.Position) error {
	for i, listed := 0, 0; i < len(entries) && listed < listedCallBytes; i++ {
		entry := &entries[i]
		if !needsCall(entry.Kind) {
			continue
		}
		shown, err := s.entryAt(ctx, entry.Number, position)
		switch _, archived := errors.AsType[*outbox.ArchivedError](err); {
		case errors.Is(err, ErrNotRunning):
			return nil
		case archived:
			continue
		case err != nil:
			return err
		case shown == nil || shown.Request == nil:
			continue
		}
		entry.Request, entry.Reply = shown.Request, shown.Reply
		listed += len(entry.Request.Body) + len(entry.Request.Base64)
		if entry.Reply != nil {
			listed += len(entry.Reply.Body) + len(entry.Reply.Base64)
		}
	}
	return nil
}

// Causes groups the open entries by cause, commonest first.
func (s *Service) Causes(ctx context.Context, f wire.InboxFilter, limit int) (wire.List[wire.Cause], error) {
	filter, err := filterOf(f)
	if err != nil {
		return wire.List[wire.Cause]{}, err
	}
	page, err := s.views.Causes(ctx, filter, limit)
	return listOf(page, func(c projections.Cause) wire.Cause {
		return wire.Cause{Kind: c.Kind, Flow: c.Flow, Step: c.Step, Backend: c.Backend, Cause: c.Cause, Fix: c.Fix, Count: c.Count, First: c.First}
	}), err
}
