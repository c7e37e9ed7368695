package show

import (
	"fmt"

	"millrace/internal/client"
	"millrace/internal/wire"
)

// Nodes is the list of the hub's processes.
var Nodes = View[wire.Node]{
	Path: client.Path("nodes"), Empty: "The hub has no node.",
	Header: []string{"HOST", "ADDRESS", "PID", "STATE", "SHARDS", "LEADS", "SINCE", "LEASE UNTIL"},
	Row: func(n wire.Node) []string {
		return []string{n.Host, n.Address, fmt.Sprint(n.PID), string(n.State), fmt.Sprint(len(n.Shards)), either(n.Leads, "yes", ""), moment(n.Since), moment(n.LeaseUntil)}
	},
}
