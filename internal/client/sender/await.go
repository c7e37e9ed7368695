package sender

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/wire"
)

const (
	firstPause = 25 * time.Millisecond
	maxPause   = time.Second
)

var errBehind = errors.New("the hub's lists do not show the messages yet: look them up with `millrace explain`")

// Ends says how messages stand, by state.
type Ends map[domain.MessageState][]domain.Number

// Await waits until each of some messages has ended or needs a person, or the time is up.
// It reads the list rather than each message, so a million take a thousand requests.
func (s *Sender) Await(ctx context.Context, numbers []domain.Number, until time.Time, remaining func(int)) (Ends, error) {
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	ends := Ends{}
	for pause := firstPause; ; pause = min(pause+pause/2, maxPause) {
		var err error
		timeUp := time.Now().After(until)
		if numbers, err = s.settle(ctx, numbers, ends, timeUp); err == nil && len(numbers) == 0 {
			return ends, nil
		}
		if passing := client.Unavailable(err) || errors.Is(err, errBehind); err != nil && (timeUp || !passing) {
			return nil, err
		}
		remaining(len(numbers))
		if err := client.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// settle moves numbers into ends, lowest first, up to one that is worth waiting for. It returns the rest.
func (s *Sender) settle(ctx context.Context, numbers []domain.Number, ends Ends, timeUp bool) ([]domain.Number, error) {
	blocked := map[string]bool{}
	for len(numbers) > 0 {
		page, err := client.Get[wire.List[wire.Message]](ctx, s.Client, client.Path("messages"), url.Values{
			"flow": {s.Flow}, "cursor": {client.CursorBefore(numbers[0])}, "limit": {fmt.Sprint(min(len(numbers), client.MaxPage))},
		})
		if err != nil {
			return numbers, err
		}
		if items := page.Value.Items; len(items) == 0 || items[0].Number != numbers[0] {
			return numbers, errBehind
		}
		if !timeUp && s.findBlocked(ctx, page.Value.Items, numbers, blocked) {
			continue // the page is older than that news, and may show the very message that failed as pending
		}
		for _, m := range page.Value.Items {
			if len(numbers) == 0 || m.Number != numbers[0] {
				continue
			}
			if m.State == domain.Pending && !timeUp && !blocked[m.Group] {
				return numbers, nil
			}
			ends[m.State], numbers = append(ends[m.State], m.Number), numbers[1:]
		}
	}
	return nil, nil
}

// findBlocked notes the groups of awaited messages that are held, up to one that is not. It reports whether any is new.
func (s *Sender) findBlocked(ctx context.Context, page []wire.Message, numbers []domain.Number, blocked map[string]bool) (found bool) {
	for _, m := range page {
		if _, awaited := slices.BinarySearch(numbers, m.Number); !awaited || m.State != domain.Pending || blocked[m.Group] {
			continue
		}
		if !s.blocked(ctx, m.Group) {
			break
		}
		blocked[m.Group], found = true, true
	}
	return found
}

// blocked reports whether a group is held by a message in the inbox. A token that may not ask has to wait.
func (s *Sender) blocked(ctx context.Context, group string) bool {
	if group == "" {
		return false
	}
	groups, _ := client.All[wire.Group](ctx, s.Client, client.Path("groups"), url.Values{"flow": {s.Flow}, "group": {group}})
	return len(groups) == 1 && groups[0].BlockedBy != nil
}
