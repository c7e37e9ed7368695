package operations

import (
	"context"
	"time"

	"millrace/outbox"
)

const (
	// CrashShown is how long a crash counts as news. A silent node leaves the list of nodes within moments, so only the log tells of it.
	CrashShown = 15 * time.Minute
	// noticePatience passes over a delivery that is only slow, or needed a second attempt.
	noticePatience = time.Minute
)

// Mishaps are the faults of the hub itself, which no inbox entry or notice tells of.
type Mishaps struct {
	Crash       *time.Time
	Undelivered []outbox.Undelivered
}

// Mishaps takes no longer for a backlog.
func (s *Service) Mishaps(ctx context.Context) (m Mishaps, err error) {
	if m.Crash, err = s.log.LastCrash(ctx, CrashShown); err == nil {
		m.Undelivered, err = s.log.UndeliveredNotices(ctx, noticePatience)
	}
	return m, err
}
