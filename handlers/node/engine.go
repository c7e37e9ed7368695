package node

import "millrace/handlers/engine"

// Engine returns the engine that this node runs, or nil while it does not hold the shards.
func (n *Node) Engine() *engine.Engine { return n.service.Engine() }
