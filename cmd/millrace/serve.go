package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"millrace/handlers/console"
	"millrace/handlers/node"
	"millrace/internal/config"
)

type serveFlags struct {
	config   configFlags
	database databaseFlags
	logs     logFlags
	tls      tlsFlags
	listen   string
	console  console.Options
}

func serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve --config FILE",
		Short: "Run the hub",
		Long: "Run the hub. SIGHUP reloads the configuration; an invalid one is refused, and the old one stays.\n" +
			"SIGTERM stops intake, lets running calls finish for up to 30 s, records them, and exits.",
		Example: "  millrace serve --config millrace.yaml\n  millrace serve --config millrace.yaml --config production.yaml --database postgres://hub@db/millrace",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return serve(cmd, &flags) },
	}
	flags.config.register(cmd.Flags())
	flags.database.register(cmd.Flags())
	flags.logs.register(cmd.Flags())
	flags.tls.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.listen, "listen", "127.0.0.1:8080", "`address` of the API; beyond loopback it needs tokens")
	cmd.Flags().StringVar((*string)(&flags.console.TraceURL), "trace-url", "", "`address` of a trace, for the console to link to, such as http://localhost:16686/trace/{trace_id}")
	return cmd
}

func serve(cmd *cobra.Command, flags *serveFlags) error {
	ctx := cmd.Context()
	paceCollector()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	if err := flags.tls.load(cmd.Flags()); err != nil {
		return err
	}
	if err := flags.console.TraceURL.Check(); err != nil {
		return usage("--trace-url: %v", err)
	}
	cfg, err := flags.config.load()
	if err != nil {
		return err
	}
	observer, err := observe(ctx, cmd.ErrOrStderr(), &flags.logs)
	if err != nil {
		return err
	}
	defer observer.close(ctx)
	// Before the database, which can take a while, and the address after it: a second
	// hub on the same folder and the same address should hear of the folder.
	if err := node.CheckAddress(flags.listen, cfg); err != nil {
		return err
	}
	url, stopDatabase, err := flags.database.open(ctx)
	if err != nil {
		return err
	}
	defer stopDatabase()
	listener, err := node.Listen(ctx, flags.listen, cfg)
	if err != nil {
		return err
	}
	defer listener.Close()
	listener, address := flags.tls.secure(listener)
	hub, err := observer.open(ctx, node.Options{Config: cfg, DatabaseURL: url, Listener: listener, Ready: func() {
		fmt.Fprintf(cmd.OutOrStdout(), "Millrace is ready at %s\nIts console is at that address. Send to it with `millrace send FLOW FILE`, or POST /v1/flows/FLOW/messages.\n", address)
	}})
	if err != nil {
		return err
	}
	defer hub.Close()
	hub.AddConsole(flags.console)
	go reloadOn(ctx, hangups, flags, hub)
	return hub.Run(ctx)
}

func reloadOn(ctx context.Context, hangups <-chan os.Signal, flags *serveFlags, hub *node.Node) {
	for {
		select {
		case <-hangups:
		case <-ctx.Done():
			return
		}
		flags.tls.reload()
		cfg, err := flags.config.load()
		if err == nil {
			err = hub.Reload(cfg)
		}
		if err != nil {
			logRefusal(err)
		} else {
			slog.Info("configuration reloaded")
		}
	}
}

// logRefusal gives each mistake a line, since a log escapes line breaks.
func logRefusal(err error) {
	const refused = "the new configuration is refused, and the old one stays"
	mistakes, listed := errors.AsType[config.Mistakes](err)
	if !listed {
		slog.Error(refused, "error", err)
		return
	}
	for _, mistake := range mistakes {
		problem, _, _ := strings.Cut(mistake.String(), "\n  fix: ")
		slog.Error("mistake in the configuration", "error", problem, "fix", mistake.Fix)
	}
	slog.Error(refused, "mistakes", len(mistakes))
}
