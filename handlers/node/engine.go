package node

import "millrace/handlers/engine"

// Engine returns the engine that this node runs, or nil while it is starting or stopping.
func (n *Node) Engine() *engine.Engine { return n.service.Engine() }
