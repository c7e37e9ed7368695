package console

import (
	"slices"

	"millrace/domain"
	"millrace/internal/wire"
)

type nodeCard struct {
	wire.Node
	Holds [domain.Shards]bool
}

func (c *Console) nodes(v *visit) error {
	list, err := c.service.Nodes(v.ctx(), everything)
	if err != nil {
		return err
	}
	cards := make([]nodeCard, len(list.Items))
	for i, node := range list.Items {
		cards[i].Node = node
		for shard := range cards[i].Holds {
			cards[i].Holds[shard] = slices.Contains(node.Shards, shard)
		}
	}
	return show(v, live("nodes", "Nodes", "Nodes"), cards)
}
