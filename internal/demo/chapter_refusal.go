package demo

import (
	"context"
	"fmt"

	"millrace/domain"
	"millrace/internal/client/show"
)

func refusal(ctx context.Context, s *story) error {
	numbers, err := s.sendAll(ctx, "refused.ndjson")
	if err != nil {
		return err
	}
	refused, behind, other := numbers[0], numbers[1], numbers[2]
	if err := s.until(ctx, "one order has failed, and the other customer's is completed", func() bool {
		return s.seen["message.failed"] > 0 && !s.pending[other]
	}); err != nil {
		return err
	}
	entries, err := current(ctx, s, show.Inbox, nil)
	if err != nil {
		return err
	}
	if len(entries) != 1 || entries[0].Number != refused || entries[0].Kind != domain.KindRejected {
		return fmt.Errorf("the inbox should have message %d alone, as rejected, but has %+v", refused, entries)
	}
	held, err := s.hub.Message(ctx, behind)
	if err != nil {
		return err
	}
	if w := held.Value.WaitingFor; w == nil || w.Reason != domain.WaitPredecessor {
		return fmt.Errorf("message %d should wait for its predecessor, but is %s", behind, show.Standing(held.Value))
	}
	tax, err := s.taxDocumentOf(ctx, refused)
	if err != nil {
		return err
	}
	if tax.Status != "cancelled" {
		return fmt.Errorf("the refused order's tax document should be cancelled, but is %+v", tax)
	}
	if err := s.expectBooked(ctx, map[string]string{"Lucia": "1 2 3 4", "Phillip": "1 2 3 4 5"}); err != nil {
		return err
	}
	s.conclude("The inbox has %s: %s", s.names[refused], entries[0].Cause)
	s.conclude("The tax engine has its document, for %s, as %s.", tax.Total, tax.Status)
	s.conclude("%s waits behind it, while %s has gone ahead.", s.names[behind], s.names[other])
	return nil
}

// taxDocumentOf finds a message's first tax document by the key of its call.
func (s *story) taxDocumentOf(ctx context.Context, number domain.Number) (taxDocument, error) {
	m, err := s.hub.Message(ctx, number)
	if err != nil {
		return taxDocument{}, err
	}
	for _, e := range m.Value.Events {
		if e.Request != nil && e.Request.Backend == "tax" {
			documents, err := s.taxDocuments(ctx)
			return documents[e.Request.Key], err
		}
	}
	return taxDocument{}, fmt.Errorf("message %d never called the tax engine", number)
}
