package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// DatabaseProxy stands between a client and its database, and breaks their connections on request.
type DatabaseProxy struct {
	url              string
	user             string
	network, address string
	running          sync.WaitGroup

	mu       sync.Mutex
	cut      bool
	sessions map[*session]struct{}
	traps    []trap
}

// trap is one call of LoseReply that nothing has matched yet.
type trap struct {
	match []byte
	lost  chan struct{}
}

// Proxy listens on loopback, until the test ends, in front of a database from Database.
func Proxy(t testing.TB, databaseURL string) *DatabaseProxy {
	t.Helper()
	config, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	front, err := url.Parse(databaseURL)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	query := front.Query()
	query.Del("host")
	query.Del("port")
	front.Host, front.RawQuery = listener.Addr().String(), query.Encode()

	p := &DatabaseProxy{url: front.String(), user: config.User, sessions: map[*session]struct{}{}}
	p.network, p.address = pgconn.NetworkAddress(config.Host, config.Port)
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
		p.running.Wait()
	})
	return p
}

// URL reaches the database through the proxy.
func (p *DatabaseProxy) URL() string { return p.url }

// Cut drops every connection, and drops new ones at once until Restore.
func (p *DatabaseProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for s := range p.sessions {
		s.close()
	}
}

// Silence leaves the present connections open, but never lets another answer through them. New ones work.
func (p *DatabaseProxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.sessions {
		s.silent.Store(true)
	}
}

// Restore lets new connections through again.
func (p *DatabaseProxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
}

// LoseReply forwards the next request that contains match, throws away the server's whole answer, closes that
// connection, and then closes the channel. The request has thus taken effect, and its client cannot know.
//
// match may be in the SQL or in an argument. A prepared statement's SQL counts each time it is run, and not when it
// is prepared, so the result does not depend on the client's statement cache.
func (p *DatabaseProxy) LoseReply(match []byte) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	lost := make(chan struct{})
	p.traps = append(p.traps, trap{bytes.Clone(match), lost})
	return lost
}

// spring removes the first trap that a request matches and returns its channel, or nil.
func (p *DatabaseProxy) spring(request, sql []byte) chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, trap := range p.traps {
		if bytes.Contains(request, trap.match) || bytes.Contains(sql, trap.match) {
			p.traps = append(p.traps[:i], p.traps[i+1:]...)
			return trap.lost
		}
	}
	return nil
}

func (p *DatabaseProxy) serve(client net.Conn) {
	server, err := net.Dial(p.network, p.address)
	if err != nil {
		client.Close()
		return
	}
	s := &session{proxy: p, client: client, server: server}
	p.mu.Lock()
	p.sessions[s] = struct{}{}
	if p.cut {
		s.close()
	}
	p.mu.Unlock()

	s.relay()

	p.mu.Lock()
	delete(p.sessions, s)
	p.mu.Unlock()
}
