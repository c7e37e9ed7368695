package wire

import "time"

// Node is one hub process.
type Node struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Address string    `json:"address"`
	State   NodeState `json:"state"`
	// Since is when it joined the hub.
	Since      time.Time `json:"since"`
	LeaseUntil time.Time `json:"lease_until"`
	Shards     []int     `json:"shards"`
	// Leads means that it does what runs once: projections, sources, notices, subscriptions and trace export.
	Leads bool `json:"leads"`
	// Self marks the node that gave this answer.
	Self bool `json:"self"`
}

// NodeState says what a node does for the hub.
type NodeState string

// The states of a node.
const (
	NodeStarting NodeState = "starting"
	NodeActive   NodeState = "active"
	NodeOutdated NodeState = "outdated" // another node has recorded flows, backends or sources that this one's files lack
	NodeStopping NodeState = "stopping"
	NodeLapsed   NodeState = "lapsed" // it has fallen silent, and the others are about to take its shards
)
