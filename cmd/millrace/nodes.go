package main

import (
	"github.com/spf13/cobra"

	"millrace/internal/client/show"
)

func nodesCommand() *cobra.Command {
	return new(hubFlags).family(describe("nodes", "List the node that runs the hub, and those that stand by", "millrace nodes"), show.Nodes)
}
