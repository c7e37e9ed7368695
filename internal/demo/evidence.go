package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"millrace/internal/client"
	"millrace/internal/client/show"
	"millrace/internal/wire"
)

// expectBooked reads the ERP's books, which must hold each customer's orders once, in order, and taxed.
func (s *story) expectBooked(ctx context.Context, want map[string]string) error {
	documents, err := s.taxDocuments(ctx)
	if err != nil {
		return err
	}
	numbers, shown := map[string][]string{}, map[string][]string{}
	for _, b := range s.erp.Bookings() {
		customer := b.Order.Customer
		if tax := documents[b.Taxes.Document]; tax.Status != "active" || tax.Total != b.Taxes.Total {
			return fmt.Errorf("order %s of %s is booked with taxes of %q, but the tax engine has %+v", b.Order.OrderNr, customer, b.Taxes.Total, tax)
		}
		numbers[customer] = append(numbers[customer], b.Order.OrderNr.String())
		shown[customer] = append(shown[customer], fmt.Sprintf("%s (tax %s)", b.Order.OrderNr, b.Taxes.Total))
	}
	fmt.Fprintln(s.out)
	for _, customer := range slices.Sorted(maps.Keys(want)) {
		if got := strings.Join(numbers[customer], " "); got != want[customer] {
			return fmt.Errorf("the ERP has the orders [%s] of %s, and should have [%s]", got, customer, want[customer])
		}
		s.conclude("The ERP has for %s: %s", customer, strings.Join(shown[customer], ", "))
	}
	return nil
}

type taxDocument struct {
	Document string      `json:"document"`
	Status   string      `json:"status"`
	Total    json.Number `json:"total"`
}

// taxDocuments reads the tax engine's records, by key. It pages as the hub does.
func (s *story) taxDocuments(ctx context.Context) (map[string]taxDocument, error) {
	tax, err := client.New(s.taxURL, "")
	if err != nil {
		return nil, err
	}
	listed, err := client.All[taxDocument](ctx, tax, "/documents", nil)
	documents := map[string]taxDocument{}
	for _, document := range listed {
		documents[document.Document] = document
	}
	return documents, err
}

// current reads a list once it has caught up with the story.
func current[T any](ctx context.Context, s *story, view show.View[T], filter url.Values) (items []T, err error) {
	told := s.told
	waited := s.until(ctx, "the lists have caught up", func() bool {
		var page client.Answer[wire.List[T]]
		page, err = client.Get[wire.List[T]](ctx, s.hub, view.Path, filter)
		items = page.Value.Items
		return err != nil || page.Value.Position >= told
	})
	if err != nil {
		return nil, err
	}
	return items, waited
}

func (s *story) expectEmptyInbox(ctx context.Context) error {
	entries, err := current(ctx, s, show.Inbox, nil)
	if len(entries) > 0 {
		return fmt.Errorf("the inbox should be empty, but has message %d: %s", entries[0].Number, entries[0].Cause)
	}
	return err
}
