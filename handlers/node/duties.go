package node

import (
	"context"
	"time"
)

const maintenanceInterval = 10 * time.Second

// duties are those that every hub has.
func (n *Node) duties() []Duty {
	return []Duty{
		{Name: "log maintenance", Run: maintain},
	}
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
