package node

import (
	"context"

	"millrace/internal/wire"
	"millrace/projections"
)

// Sources lists every configured source.
func (n *Node) Sources(ctx context.Context) ([]wire.Source, error) {
	e := n.Engine()
	if e == nil || len(e.Config().Sources) == 0 {
		return nil, nil
	}
	list, err := n.service.Sources(ctx, projections.Paging{Limit: len(e.Config().Sources)})
	return list.Items, err
}
