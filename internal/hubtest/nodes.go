package hubtest

import (
	"testing"

	"millrace/domain"
	"millrace/internal/wire"
)

// Beside prepares another node on this hub's database, without starting it.
func (h *Hub) Beside(config string) *Hub {
	h.t.Helper()
	return newHub(h.t, config, h.Database)
}

// StartNodes runs several nodes on a new database, and returns once they share the shards evenly.
func StartNodes(t testing.TB, config string, count int) []*Hub {
	t.Helper()
	nodes := []*Hub{New(t, config)}
	for len(nodes) < count {
		nodes = append(nodes, nodes[0].Beside(config))
	}
	for _, node := range nodes {
		node.Start()
	}
	AwaitBalance(nodes...)
	return nodes
}

// AwaitBalance returns once each of some nodes knows that they, and no others, share the shards evenly.
func AwaitBalance(nodes ...*Hub) {
	nodes[0].t.Helper()
	for _, node := range nodes {
		Eventually(node.t, "the nodes share the shards evenly", func() bool {
			held, leaders := 0, 0
			for _, listed := range List[wire.Node](node, "/v1/nodes") {
				if len(listed.Shards) >= domain.Shards/len(nodes) && len(listed.Shards) <= domain.Quota(domain.Shards, len(nodes), 0) {
					held += len(listed.Shards)
				}
				if listed.Leads {
					leaders++
				}
			}
			return held == domain.Shards && leaders == 1
		})
	}
}

// Listed is the node as it lists itself.
func (h *Hub) Listed() wire.Node {
	h.t.Helper()
	return AwaitItem(h, "/v1/nodes", func(n wire.Node) bool { return n.PID == h.PID() })
}
