package outbox

import (
	"context"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Sockets knows the connections of some pools, busy ones included. A server that vanishes without closing
// them, as in a failover, would leave each running statement waiting for as long as TCP keeps trying.
type Sockets struct {
	open sync.Map // of *socket
}

type socket struct {
	net.Conn
	among *Sockets
}

func (s *socket) Close() error {
	s.among.open.Delete(s)
	return s.Conn.Close()
}

// Connect is [Connect] for a pool whose connections [Sockets.Cut] can reach.
func (s *Sockets) Connect(ctx context.Context, url string, size int32) (*pgxpool.Pool, error) {
	config, err := poolConfig(url, size)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.DialFunc = s.noting(config.ConnConfig.DialFunc)
	return pgxpool.NewWithConfig(ctx, config)
}

func (s *Sockets) noting(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		noted := &socket{conn, s}
		s.open.Store(noted, nil)
		return noted, nil
	}
}

// Cut closes every connection. Running statements fail as in an outage, and the pools connect afresh.
func (s *Sockets) Cut() {
	for open := range s.open.Range {
		open.(*socket).Close()
	}
}
