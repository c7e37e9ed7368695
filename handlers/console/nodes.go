package console

import (
	"fmt"
	"slices"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
)

// nodeTroubles says of the states that need a person what they mean, and what to do.
var nodeTroubles = map[wire.NodeState]struct{ why, fix string }{
	wire.NodeLapsed: {
		"It has fallen silent. Its groups wait until another node has taken its shards.",
		"See whether it runs and reaches the database, and read its log.",
	},
	wire.NodeOutdated: {
		"Another node has recorded newer flows, backends or sources. It leaves the shards to the active nodes, if there are any.",
		"Give it the same configuration, and reload or restart it.",
	},
}

type nodeCard struct {
	wire.Node
	Holds    [domain.Shards]bool
	Why, Fix string
}

func (c *Console) nodes(v *visit) error {
	list, err := c.service.Nodes(v.ctx(), everything)
	if err != nil {
		return err
	}
	cards := make([]nodeCard, len(list.Items))
	for i, node := range list.Items {
		cards[i] = nodeCard{Node: node, Why: nodeTroubles[node.State].why, Fix: nodeTroubles[node.State].fix}
		for shard := range cards[i].Holds {
			cards[i].Holds[shard] = slices.Contains(node.Shards, shard)
		}
	}
	return show(v, live("nodes", "Nodes", "Nodes"), cards)
}

func nodeName(node wire.Node) string { return fmt.Sprintf("%s (%s)", node.Host, node.Address) }

// vantage names the node that answers, if it has company: figures of calls are then only its own.
func vantage(nodes []wire.Node) string {
	if self := slices.IndexFunc(nodes, func(n wire.Node) bool { return n.Self }); self >= 0 && len(nodes) > 1 {
		return fmt.Sprintf("%s, one of %d", nodeName(nodes[self]), len(nodes))
	}
	return ""
}

func nodeConcerns(nodes []wire.Node) (all []concern) {
	for _, node := range nodes {
		if trouble, has := nodeTroubles[node.State]; has {
			all = append(all, concern{
				Colour: tone(string(node.State)), What: fmt.Sprintf("Node %s is %s", nodeName(node), node.State), Why: trouble.why, Fix: trouble.fix,
				Address: fmt.Sprintf("/nodes#node-%s-%d", node.Host, node.PID), Link: "Nodes",
			})
		}
	}
	return all
}

func mishapConcerns(mishaps operations.Mishaps) (all []concern) {
	for _, waiting := range mishaps.Undelivered {
		all = append(all, concern{
			Colour: warn, What: fmt.Sprintf("%s to %s cannot be delivered", counted(waiting.Count, "notice", "notices"), waiting.Notifier),
			Why: "The hub keeps trying. Meanwhile its recipients are told nothing", Since: waiting.Since,
			Fix:     "The leading node's log has the cause of each attempt. To try the backend, run millrace doctor.",
			Address: "/nodes", Link: "Nodes",
		})
	}
	if mishaps.Crash != nil {
		all = append(all, concern{
			Colour: warn, What: "A node was lost " + ago(*mishaps.Crash),
			Why:     "It was killed, frozen or cut off from the database. Its shards have been taken over, and its running calls are repeated under the same keys.",
			Fix:     "Read its log, and start it again if it is missing. This note goes after " + roughly(operations.CrashShown) + ".",
			Address: "/nodes", Link: "Nodes",
		})
	}
	return all
}
