// Command millrace is an event-sourced integration hub on PostgreSQL, and its client.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "millrace",
		Version:           version(),
		Short:             "An event-sourced integration hub on PostgreSQL",
		Long:              "Millrace takes orders and invoices, puts them in order, calls your backends, waits out outages\nand undoes half-done work. Start with `millrace demo`.\n\nEvery flag can also be set as a variable: --listen is MILLRACE_LISTEN.\n\n" + exitHelp,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	section(root, "Set up and run:", demoCommand(), initCommand(), checkCommand(), schemaCommand(), tryCommand(), doctorCommand(), serveCommand(), taxEngineCommand())
	section(root, "Talk to a running hub:", sendCommand(), explainCommand(), messagesCommand(), inboxCommand(),
		groupsCommand(), backendsCommand(), sourcesCommand(), poolsCommand(), flowsCommand(), nodesCommand(), eventsCommand(), exportCommand(), subscriptionsCommand(), eraseCommand())
	section(root, "Work on the database:", verifyCommand(), rebuildCommand(), archiveCommand())
	return root
}

// section adds commands under a heading of the help.
func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
