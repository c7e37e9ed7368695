package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"millrace/internal/taxengine"
)

func taxEngineCommand() *cobra.Command {
	var (
		listen, rules string
		options       taxengine.Options
	)
	cmd := &cobra.Command{
		Use:     "tax-engine",
		Short:   "Run the reference tax engine",
		Long:    "Calculate ICMS, ICMS-ST, IPI, PIS, COFINS, CBS and IBS on Brazilian goods, over HTTP.\n\n" + taxengine.Notice,
		Example: "  millrace tax-engine\n  millrace tax-engine --listen 127.0.0.1:9101 --rules ./rules",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			if rules != "" {
				if info, err := os.Stat(rules); err != nil || !info.IsDir() {
					return fmt.Errorf("--rules %s is not a folder that can be read; name the folder that holds federal.yaml", rules)
				}
				options.Rules = os.DirFS(rules)
			}
			engine, err := taxengine.New(options)
			if err != nil {
				return err
			}
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", listen)
			if err != nil {
				return fmt.Errorf("start the tax engine: %w; choose another address with --listen", err)
			}
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s\nListening on http://%s\n", taxengine.Notice, listener.Addr())
			return serveTaxEngine(cmd.Context(), listener, engine)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9001", "address to listen on")
	cmd.Flags().StringVar(&rules, "rules", "", "folder of rule files, reloaded when they change (default: the bundled examples)")
	cmd.Flags().BoolVar(&options.Lazy, "lazy", false, "read a state's rules when a request first needs them")
	return cmd
}

func serveTaxEngine(ctx context.Context, listener net.Listener, engine *taxengine.Engine) error {
	handler, stopTracing, err := tracedService(ctx, "tax-engine", engine)
	if err != nil {
		return err
	}
	defer stopTracing()
	const requestTimeout = 30 * time.Second
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       2 * time.Minute,
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); ctx.Err() == nil {
			return fmt.Errorf("serve the tax engine: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		engine.Watch(running)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		return server.Shutdown(grace)
	})
	return group.Wait()
}
