package streams_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// gate is a listener whose connections a test can break. It keeps its port throughout.
type gate struct {
	net.Listener
	mu     sync.Mutex
	shut   bool
	passed []*gatedConn
}

type gatedConn struct {
	net.Conn
	mute atomic.Bool
}

func (c *gatedConn) Write(p []byte) (int, error) {
	if c.mute.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func newGate(t *testing.T) *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	g := &gate{Listener: listener}
	t.Cleanup(func() {
		g.Close()
		g.cut()
	})
	return g
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if gated := (&gatedConn{Conn: conn}); g.admit(gated) {
			return gated, nil
		}
		conn.Close()
	}
}

func (g *gate) admit(conn *gatedConn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.passed = append(g.passed, conn)
	return !g.shut
}

// cut drops every connection, and new ones until restore.
func (g *gate) cut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = true
	for _, conn := range g.passed {
		conn.Close()
	}
}

func (g *gate) restore() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = false
}

// silence throws away all that the server says on the present connections. New ones work.
func (g *gate) silence() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.passed {
		conn.mute.Store(true)
	}
}
