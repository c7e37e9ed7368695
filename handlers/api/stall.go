package api

import (
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// stallPiece is how much of an answer a client must take within the limit.
const stallPiece = 64 << 10

// DropStalled cuts off clients that stop taking their answers. Only time spent in
// writing counts, unlike with a server's WriteTimeout, so an answer may be long in coming.
func DropStalled(listener net.Listener, limit time.Duration) net.Listener {
	return watchingListener{listener, limit}
}

type watchingListener struct {
	net.Listener
	limit time.Duration
}

func (l watchingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, limit: l.limit}, nil
}

type watchedConn struct {
	net.Conn
	limit time.Duration
	// ownDeadline means that the writer has set one, as streams and TLS handshakes do.
	ownDeadline atomic.Bool
}

func (c *watchedConn) SetWriteDeadline(t time.Time) error {
	c.ownDeadline.Store(!t.IsZero())
	return c.Conn.SetWriteDeadline(t)
}

func (c *watchedConn) Write(p []byte) (written int, err error) {
	if c.ownDeadline.Load() {
		return c.Conn.Write(p)
	}
	for piece := range slices.Chunk(p, stallPiece) {
		if err := c.Conn.SetWriteDeadline(time.Now().Add(c.limit)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets the server's refusal reach a client that is still sending.
func (c *watchedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}
