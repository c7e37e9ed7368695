package notices

import (
	"context"
	"errors"
	"slices"
	"time"

	"millrace/domain"
	"millrace/outbox"
)

// tick is how exactly periods are kept.
const tick = 500 * time.Millisecond

// follow takes a page of the log. The watch knows its own position, so a page that a crash repeats counts once.
func (n *notifier) follow(ctx context.Context, events []domain.Event) error {
	return n.update(ctx, func(now domain.Time) []notice { return n.watch.see(events, n.rule, now) })
}

func (n *notifier) keepTime(ctx context.Context) error {
	for {
		select {
		case <-time.After(tick):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := n.update(ctx, func(now domain.Time) []notice { return n.watch.pass(n.rule, now) }); err != nil {
			return err
		}
	}
}

// update changes the watch, and stores it with the notices that have fallen due.
func (n *notifier) update(ctx context.Context, change func(now domain.Time) []notice) (err error) {
	n.updating.Lock()
	defer n.updating.Unlock()
	if n.spoiled != nil {
		return n.spoiled
	}
	defer func() { n.spoiled = err }()
	now, err := n.store.now(ctx)
	if err != nil {
		return err
	}
	position, checked := n.watch.Position, n.watch.Checked
	due, err := n.withStuck(ctx, change(now), now)
	if err != nil || (len(due) == 0 && n.watch.Position == position && n.watch.Checked == checked) {
		return err
	}
	if err := n.store.save(ctx, n.watch, due); err != nil || len(due) == 0 {
		return err
	}
	select {
	case n.queued <- struct{}{}:
	default:
	}
	return nil
}

// withStuck adds the messages that have become stuck to a digest. After a period without one, they get their own.
func (n *notifier) withStuck(ctx context.Context, due []notice, now domain.Time) ([]notice, error) {
	w, digest := n.watch, slices.IndexFunc(due, func(d notice) bool { return d.Inbox != nil })
	if digest < 0 && now.Sub(w.CheckedAt) < n.rule.Every {
		return due, nil
	}
	w.CheckedAt = now
	upTo, err := n.log.PositionAt(ctx, now.Add(-n.rule.StuckAfter).UTC())
	if err != nil && !isArchived(err) {
		return nil, err
	}
	stuck, checked, err := n.views.Overdue(ctx, w.Checked, upTo, listedStuck)
	if err != nil {
		return nil, err
	}
	if w.Checked = checked; len(stuck) == 0 {
		return due, nil
	}
	if digest < 0 {
		digest, due = len(due), append(due, notice{Time: now})
	}
	due[digest].Stuck, due[digest].StuckAfter = stuck, n.rule.StuckAfter
	return due, nil
}

func isArchived(err error) bool {
	_, archived := errors.AsType[*outbox.ArchivedError](err)
	return archived
}
