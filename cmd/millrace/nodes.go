package main

import (
	"github.com/spf13/cobra"

	"millrace/internal/client/show"
)

func nodesCommand() *cobra.Command {
	return new(hubFlags).family(describe("nodes", "List the hub's nodes, and their shards", "millrace nodes"), show.Nodes)
}
