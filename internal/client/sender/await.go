package sender

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/wire"
)

const pollInterval = 100 * time.Millisecond

// Ends says how messages stand, by state.
type Ends map[domain.MessageState][]domain.Number

// Await waits until none of some messages is pending, or the time is up. It reads
// the lists rather than each message, so a million take a thousand requests.
func (s *Sender) Await(ctx context.Context, numbers []domain.Number, until time.Time, passed func(done int)) (Ends, error) {
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	w := watch{Sender: s, numbers: numbers}
	for {
		index, err := w.firstPending(ctx)
		timeUp := time.Now().After(until)
		if err == nil && (index == len(numbers) || timeUp) {
			var ends Ends
			if ends, err = w.ends(ctx); err == nil && (len(ends[domain.Pending]) == 0 || timeUp) {
				return ends, nil
			}
			w.cursor = "" // one has been retried since it was passed
		}
		if err != nil && (timeUp || !(client.Unavailable(err) || errors.Is(err, errBehind))) {
			return nil, err
		}
		passed(index)
		if err := client.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

var errBehind = errors.New("the hub's lists do not show the messages yet: look them up with `millrace explain`")

type watch struct {
	*Sender
	numbers []domain.Number // sorted
	cursor  string          // of the page that last had one of them pending
}

// firstPending is the index of the lowest number that is pending, or else their count.
func (w *watch) firstPending(ctx context.Context) (int, error) {
	if len(w.numbers) == 0 {
		return 0, nil
	}
	last := w.numbers[len(w.numbers)-1]
	query := url.Values{"flow": {w.Flow}, "state": {string(domain.Pending)}, "cursor": {w.cursor}}
	for page, err := range client.Pages[wire.Message](ctx, w.Client, client.Path("messages"), query) {
		if err != nil {
			return 0, err
		}
		if page.Value.Position < domain.Position(last) {
			return 0, errBehind
		}
		for _, m := range page.Value.Items {
			if index, ours := slices.BinarySearch(w.numbers, m.Number); ours || m.Number > last {
				return index, nil
			}
		}
		if page.Value.Next != nil {
			w.cursor = *page.Value.Next
		}
	}
	return len(w.numbers), nil
}

// ends reads every message's state from one list, so that none is missed in passing from one state to another.
func (w *watch) ends(ctx context.Context) (Ends, error) {
	ends := Ends{}
	if len(w.numbers) == 0 {
		return ends, nil
	}
	query := url.Values{"flow": {w.Flow}, "cursor": {client.CursorBefore(w.numbers[0])}}
	for page, err := range client.Pages[wire.Message](ctx, w.Client, client.Path("messages"), query) {
		if err != nil {
			return nil, err
		}
		for _, m := range page.Value.Items {
			if m.Number > w.numbers[len(w.numbers)-1] {
				return ends, nil
			}
			if _, ours := slices.BinarySearch(w.numbers, m.Number); ours {
				ends[m.State] = append(ends[m.State], m.Number)
			}
		}
	}
	return ends, nil
}
