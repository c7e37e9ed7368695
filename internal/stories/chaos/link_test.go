package chaos

import (
	"net"
	"sync"
	"time"
)

const orphanLife = 30 * time.Second

// link is the network between one node and one PostgreSQL server.
type link struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	holds   int // while there are any, nothing passes
	broken  bool
	wires   map[*wire]struct{}
}

// wire is one connection. Neither end of an orphaned one hears from the other again, not even that it has gone.
type wire struct {
	node, server   net.Conn
	orphaned, dead bool
}

func newLink(r *run, target string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	l := &link{listener: listener, target: target, wires: map[*wire]struct{}{}}
	l.changed.L = &l.mu
	l.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			l.running.Go(func() { l.carry(&wire{node: conn}) })
		}
	})
	r.t.Cleanup(func() {
		listener.Close()
		l.cut()
		l.running.Wait()
	})
	return l
}

func (l *link) change(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

// hold delays everything, in both directions, until release.
func (l *link) hold()    { l.change(func() { l.holds++ }) }
func (l *link) release() { l.change(func() { l.holds-- }) }

// cut closes every connection, and each new one until mend.
func (l *link) cut() {
	l.change(func() {
		l.broken = true
		for w := range l.wires {
			w.close()
		}
	})
}

func (l *link) mend() { l.change(func() { l.broken = false }) }

// orphan forgets the present connections, as a firewall does that has lost its table.
func (l *link) orphan() {
	l.change(func() {
		for w := range l.wires {
			w.orphaned = true
		}
	})
}

func (w *wire) close() {
	w.dead = true
	w.node.Close()
	if w.server != nil {
		w.server.Close()
	}
}

// passes waits out any hold, and reports whether the wire still leads anywhere.
func (l *link) passes(w *wire) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.holds > 0 && !w.dead && !w.orphaned {
		l.changed.Wait()
	}
	return !w.dead && !w.orphaned
}

func (l *link) carry(w *wire) {
	l.change(func() {
		if l.wires[w] = struct{}{}; l.broken {
			w.close()
		}
	})
	defer l.change(func() {
		w.close()
		delete(l.wires, w)
	})
	if !l.passes(w) {
		return
	}
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		return
	}
	l.change(func() { w.server = server })
	var both sync.WaitGroup
	both.Go(func() { l.copy(w, w.node, server) })
	l.copy(w, server, w.node)
	both.Wait()
}

// copy returns when its source ends.
func (l *link) copy(w *wire, to, from net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		passes := l.passes(w)
		if err != nil {
			if passes {
				to.Close()
			} else { // a server finds out by its keep-alives, and frees the connection's slot
				_ = w.server.SetReadDeadline(time.Now().Add(orphanLife))
			}
			return
		}
		if passes {
			_, _ = to.Write(buffer[:n]) // the opposite copy finds a broken connection
		}
	}
}
