package main

import (
	"fmt"
	"log/slog"
	"net"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/demo"
)

func demoCommand() *cobra.Command {
	var options demo.Options
	cmd := describe("demo", "See the whole story, with nothing to prepare", "millrace demo", "millrace demo --exit --pace 0")
	cmd.Long = "Start PostgreSQL, a tax engine, an ERP and the hub on free loopback ports, send orders through them, and tell\n" +
		"what happens. It then stays up to be explored; Ctrl-C stops it and removes its data."
	cmd.Flags().BoolVar(&options.Exit, "exit", false, "end with the story: exit 0 only if it held")
	cmd.Flags().DurationVar(&options.Pace, "pace", 300*time.Millisecond, "pause after each order, for reading")
	cmd.Flags().StringVar(&options.PostgresBin, "postgres-bin", "", "`folder` with PostgreSQL's binaries (default: the installed ones)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A closed terminal or pipe must not leave PostgreSQL running.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		options.Out, options.Log = cmd.OutOrStdout(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		slog.SetLogLoggerLevel(slog.LevelError) // the story tells the rest
		return demo.Run(ctx, options)
	}
	cmd.AddCommand(erpCommand())
	return cmd
}

func erpCommand() *cobra.Command {
	cmd := describe("erp", "Run a stand-in ERP that prints what it receives", "millrace demo erp")
	cmd.Long = cmd.Short + ".\nIt takes a POST to any path, and refuses an order.product other than cocoa, coffee or tea."
	listen := cmd.Flags().String("listen", "127.0.0.1:9002", "`address` to listen on")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", *listen)
		if err != nil {
			return fmt.Errorf("start the ERP: %w; choose another address with --listen", err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "The ERP is listening on http://%s\n", listener.Addr())
		return demo.Serve(cmd.Context(), listener, &demo.ERP{Out: cmd.OutOrStdout()})
	}
	return cmd
}
