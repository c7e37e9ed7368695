package operations

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// Nodes lists the hub's processes by host and address. A standby can answer it too.
func (s *Service) Nodes(ctx context.Context, paging projections.Paging) (wire.List[wire.Node], error) {
	nodes, err := s.log.Nodes(ctx)
	if err != nil {
		return wire.List[wire.Node]{}, err
	}
	head, err := s.log.Head(ctx)
	name := func(n outbox.Node) string { return fmt.Sprintf("%s,%s,%d", n.Host, n.Address, n.PID) }
	slices.SortFunc(nodes, func(a, b outbox.Node) int { return strings.Compare(name(a), name(b)) })
	return listOf(pageByName(nodes, head, paging, name), nodeOf), err
}

func nodeOf(n outbox.Node) wire.Node {
	node := wire.Node{
		Host: n.Host, PID: n.PID, Address: n.Address, State: wire.NodeActive,
		Since: n.Since.UTC(), LeaseUntil: n.LeaseUntil.UTC(), Shards: n.Shards,
	}
	switch {
	case len(n.Shards) == 0:
		node.State = wire.NodeStandby
	case n.Lapsed:
		node.State = wire.NodeLapsed
	}
	return node
}
