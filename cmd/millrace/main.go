// Command millrace is an event-sourced integration hub on PostgreSQL, and its client.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "millrace",
		Short:             "An event-sourced integration hub on PostgreSQL",
		Long:              "Millrace takes orders and invoices, puts them in order, calls your backends, waits out outages\nand undoes half-done work. Start with `millrace demo`.\n\nEvery flag can also be set as a variable: --listen is MILLRACE_LISTEN.",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	root.AddCommand(serveCommand(), taxEngineCommand())
	return root
}
