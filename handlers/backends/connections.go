package backends

import (
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	idleLife = 30 * time.Second
	// A connection that was used within freshFor is taken on trust. The other side could as
	// well close it just after a check, so checking would buy next to nothing.
	freshFor = 2 * time.Millisecond
)

// connection is one kept-alive connection to a backend.
type connection struct {
	net.Conn
	idleSince time.Time
}

// stale reports whether the other side has closed an idle connection, or said anything on it.
func (c *connection) stale() bool {
	socket := c.Conn
	for {
		secured, ok := socket.(*tls.Conn)
		if !ok {
			break
		}
		socket = secured.NetConn()
	}
	direct, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := direct.SyscallConn()
	if err != nil {
		return true
	}
	var peeked error
	err = raw.Control(func(fd uintptr) {
		var one [1]byte
		_, _, peeked = syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	})
	return err != nil || !errors.Is(peeked, syscall.EAGAIN)
}

// idlePool keeps connections between calls. The pools of workers bound how many there are.
type idlePool struct {
	mu     sync.Mutex
	idle   []*connection // longest idle first
	sweep  *time.Timer   // nil while there are none
	closed bool
}

// take returns a connection that looks alive, or nil.
func (p *idlePool) take() *connection {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			return nil
		}
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		p.mu.Unlock()
		if time.Since(c.idleSince) < freshFor || !c.stale() {
			return c
		}
		c.Close()
	}
}

func (p *idlePool) put(c *connection) {
	c.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.Close()
		return
	}
	p.idle = append(p.idle, c)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(idleLife, p.closeOld)
	}
}

func (p *idlePool) closeOld() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(c *connection) bool {
		old := p.closed || time.Since(c.idleSince) >= idleLife
		if old {
			c.Close()
		}
		return old
	})
	if p.sweep = nil; len(p.idle) > 0 {
		p.sweep = time.AfterFunc(idleLife, p.closeOld)
	}
}

func (p *idlePool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeOld()
}
