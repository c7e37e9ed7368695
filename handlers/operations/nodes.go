package operations

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"millrace/domain"
	"millrace/internal/wire"
	"millrace/outbox"
	"millrace/projections"
)

// Nodes lists the hub's processes by host and address.
func (s *Service) Nodes(ctx context.Context, paging projections.Paging) (wire.List[wire.Node], error) {
	e, err := s.engine()
	if err != nil {
		return wire.List[wire.Node]{}, err
	}
	nodes, err := s.log.Nodes(ctx)
	if err != nil {
		return wire.List[wire.Node]{}, err
	}
	head, err := s.log.Head(ctx)
	name := func(n outbox.Node) string { return fmt.Sprintf("%s,%s,%d", n.Host, n.Address, n.PID) }
	slices.SortFunc(nodes, func(a, b outbox.Node) int { return strings.Compare(name(a), name(b)) })
	holders := e.Holders()
	return listOf(pageByName(nodes, head, paging, name), func(n outbox.Node) wire.Node { return nodeOf(n, holders[n.Epoch], e.Epoch()) }), err
}

func nodeOf(n outbox.Node, shards []int, self domain.Epoch) wire.Node {
	node := wire.Node{
		Host: n.Host, PID: n.PID, Address: n.Address, State: wire.NodeState(n.Standing),
		Since: n.Since.UTC(), LeaseUntil: n.LeaseUntil.UTC(), Shards: append([]int{}, shards...), Self: n.Epoch == self,
	}
	if node.Leads = slices.Contains(shards, domain.ControlShard); node.Leads {
		node.Shards = node.Shards[1:]
	}
	if n.Lapsed {
		node.State = wire.NodeLapsed
	}
	return node
}
