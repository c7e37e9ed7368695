package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"millrace/examples"
	"millrace/handlers/node"
	"millrace/internal/client"
	"millrace/internal/config"
	"millrace/internal/postgres"
	"millrace/internal/taxengine"
)

const freePort = "127.0.0.1:0"

// stage is everything that the story happens on.
type stage struct {
	folder                 string // holds the example's files and the database
	hubURL, taxURL, erpURL string
	hub                    *client.Client
	erp                    *ERP

	// fail ends the demo, when one of its parts has.
	fail     context.CancelCauseFunc
	cleanups []func() error
}

func (s *stage) later(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) close() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (s *stage) open(ctx context.Context, options Options) (err error) {
	if s.folder, err = os.MkdirTemp("", "millrace-demo-"); err != nil {
		return fmt.Errorf("make the demo's folder: %w", err)
	}
	s.later(func() error { return os.RemoveAll(s.folder) })
	orders, _ := fs.Sub(examples.Orders, "orders") // the name is a valid one
	if err := os.CopyFS(s.folder, orders); err != nil {
		return fmt.Errorf("copy the orders example: %w", err)
	}
	tax, err := taxengine.New(taxengine.Options{})
	if err != nil {
		return err
	}
	if s.taxURL, err = s.serve(ctx, tax); err != nil {
		return err
	}
	s.erp = &ERP{}
	if s.erpURL, err = s.serve(ctx, s.erp); err != nil {
		return err
	}
	database, err := postgres.Start(ctx, postgres.Options{DataDir: s.folder, BinDir: options.PostgresBin, SharedBuffersMB: 64, Log: options.Log})
	if err != nil {
		return err
	}
	s.later(func() error { return database.Stop(context.WithoutCancel(ctx)) })
	return s.startHub(ctx, database.URL())
}

func (s *stage) serve(ctx context.Context, handler http.Handler) (url string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", freePort)
	if err != nil {
		return "", err
	}
	s.background(ctx, func(ctx context.Context) error { return Serve(ctx, listener, handler) })
	return "http://" + listener.Addr().String(), nil
}

// background runs a part until its turn comes in close, so that the hub stops before what it depends on.
func (s *stage) background(ctx context.Context, run func(context.Context) error) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := run(running); err != nil {
			s.fail(err)
		}
	}()
	s.later(func() error {
		stop()
		<-ended
		return nil
	})
}

func (s *stage) startHub(ctx context.Context, databaseURL string) error {
	addresses := map[string]string{"TAX_URL": s.taxURL, "ERP_URL": s.erpURL}
	cfg, err := config.Load([]string{s.file("millrace.yaml")}, func(name string) (string, bool) {
		address, ok := addresses[name]
		return address, ok
	})
	if err != nil {
		return err
	}
	listener, err := node.Listen(ctx, freePort, cfg)
	if err != nil {
		return err
	}
	ready := make(chan struct{})
	hub, err := node.Open(ctx, node.Options{Config: cfg, DatabaseURL: databaseURL, Listener: listener, Ready: func() { close(ready) }})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	s.background(ctx, func(ctx context.Context) error {
		defer hub.Close()
		return hub.Run(ctx)
	})
	select {
	case <-ready:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.hubURL = "http://" + listener.Addr().String()
	s.hub, err = client.New(s.hubURL, "")
	return err
}

func (s *stage) file(name string) string { return filepath.Join(s.folder, name) }

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serve %s: %w", listener.Addr(), err)
	}
	return nil
}
