package node

import (
	"context"

	"millrace/handlers/console"
)

// AddConsole serves the console beside the API. Call it before [Node.Run].
func (n *Node) AddConsole(options console.Options) {
	pages := console.New(n.service, n.api.Gate(), options)
	pages.Mount(n.api.Handle)
	n.options.Duties = append(n.options.Duties, Duty{Name: "console plots", Run: func(ctx context.Context, _ Post) error {
		pages.Sample(ctx)
		return nil
	}})
}
