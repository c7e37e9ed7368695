package node

import (
	"context"
	"time"

	"millrace/handlers/notices"
	"millrace/handlers/sources"
	"millrace/handlers/subscriptions"
	"millrace/outbox/audit"
)

const maintenanceInterval = 10 * time.Second

// duties are those that every hub has.
func (n *Node) duties() []Duty {
	return []Duty{
		{Name: "log maintenance", Run: maintain},
		{Name: "seals and erasures", Run: n.keepAudit},
		{Name: "sources", Run: fetch, Reloads: true},
		{Name: "notifications", Run: notify, Reloads: true},
		{Name: "subscriptions", Run: publish, Reloads: true},
	}
}

func fetch(ctx context.Context, post Post) error {
	sources.Run(ctx, post.Engine, post.Log)
	return nil
}

func notify(ctx context.Context, post Post) error {
	return notices.Run(ctx, post.Engine, post.Log)
}

func publish(ctx context.Context, post Post) error {
	return subscriptions.Run(ctx, post.Engine, post.Log)
}

func (n *Node) keepAudit(ctx context.Context, post Post) error {
	return audit.Keep(ctx, post.Pool, n.log, post.Engine.Seen)
}

func maintain(ctx context.Context, post Post) error {
	for {
		if err := post.Log.Maintain(ctx); err != nil {
			return err
		}
		select {
		case <-time.After(maintenanceInterval):
		case <-ctx.Done():
			return nil
		}
	}
}
