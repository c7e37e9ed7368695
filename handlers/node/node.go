// Package node assembles one running hub: its connections, its API, and the
// engine for as long as it has a lease.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"millrace/domain"
	"millrace/handlers/api"
	"millrace/handlers/engine"
	"millrace/handlers/operations"
	"millrace/internal/config"
	"millrace/migrations"
	"millrace/outbox"
	"millrace/projections"
)

const (
	// The engine needs a connection each to append, renew, confer, follow, load bodies and groups, and write projections.
	engineConnections = 8
	viewConnections   = 6
	dutyConnections   = 8

	// answerTimeout is how long the last answers may take once the engine has stopped.
	answerTimeout = 3 * time.Second
)

// Options says what a node runs, and where.
type Options struct {
	Config          *config.Config
	DatabaseURL     string
	Listener        net.Listener // from [Listen]
	Duties          []Duty       // beside the hub's own
	EngineTelemetry engine.Telemetry
	APITelemetry    api.Telemetry
	// Ready, if set, is called when the node first accepts work.
	Ready func()
}

// Node is one hub process.
type Node struct {
	options  Options
	log      *outbox.Log
	lookups  *outbox.Log // on the views' connections
	sockets  outbox.Sockets
	store    *projections.Store
	service  *operations.Service
	api      *api.Server
	pools    []*pgxpool.Pool
	dutyPool *pgxpool.Pool

	server *http.Server

	shifts    sync.Mutex
	reloading *shift // nil unless this node leads

	mu      sync.Mutex // guards what follows, and is held through a reload
	config  *config.Config
	awaited *config.Config // reloaded while the node was out of the hub, which may yet refuse it
	running *engine.Engine
	// configured is the last config.applied event that this process saw in force.
	configured domain.Position
}

// Open connects to the database and migrates it.
func Open(ctx context.Context, options Options) (*Node, error) {
	n := &Node{options: options, config: options.Config}
	for _, size := range []int32{engineConnections, viewConnections, dutyConnections} {
		pool, err := n.sockets.Connect(ctx, options.DatabaseURL, size)
		if err != nil {
			n.Close()
			return nil, err
		}
		n.pools = append(n.pools, pool)
	}
	engines, views := n.pools[0], n.pools[1]
	n.dutyPool = n.pools[2]
	if err := migrations.Apply(ctx, engines); err != nil {
		n.Close()
		return nil, err
	}
	n.log, n.store = outbox.New(engines), projections.NewStore(engines)
	n.lookups = outbox.New(views)
	n.service = operations.New(n.lookups, projections.NewViews(views))
	n.api = api.New(n.service, options.Config.Tokens)
	n.api.Telemetry = options.APITelemetry
	return n, nil
}

// Close lets go of the database.
func (n *Node) Close() {
	for _, pool := range n.pools {
		pool.Close()
	}
}

// Run serves until ctx ends. Then it stops intake, lets running calls finish, records them, and returns nil.
func (n *Node) Run(ctx context.Context) error {
	n.server = &http.Server{
		Handler:                      n.api,
		ReadHeaderTimeout:            10 * time.Second,
		ReadTimeout:                  time.Minute,
		IdleTimeout:                  2 * time.Minute,
		MaxHeaderBytes:               64 << 10,
		DisableGeneralOptionsHandler: true, // it would answer without a token
		ErrorLog:                     slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	started := n.service.Starting()
	n.server.RegisterOnShutdown(n.api.EndStreams)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if err := n.server.Serve(n.options.Listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve the API: %w", err)
		}
		return nil
	})
	parts.Go(func() error {
		// The address is given up after the shards: whoever binds it next takes this node for dead.
		defer func() {
			if n.finishAnswers(ctx, answerTimeout) != nil {
				n.server.Close()
			}
		}()
		return n.work(ctx, started)
	})
	return parts.Wait()
}

// finishAnswers takes no more connections, and waits for the requests that have begun.
func (n *Node) finishAnswers(ctx context.Context, patience time.Duration) error {
	answering, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return n.server.Shutdown(answering)
}
