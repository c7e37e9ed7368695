package wire

import "time"

// Node is one hub process.
type Node struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Address string    `json:"address"`
	State   NodeState `json:"state"`
	// Since is when it took the shards, or began to stand by.
	Since      time.Time `json:"since"`
	LeaseUntil time.Time `json:"lease_until"`
	Shards     []int     `json:"shards"`
}

// NodeState says what a node does for the hub.
type NodeState string

// The states of a node. A lapsed one holds the shards but has fallen silent, so that any standby may take them.
const (
	NodeActive  NodeState = "active"
	NodeLapsed  NodeState = "lapsed"
	NodeStandby NodeState = "standby"
)
