package hubtest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"syscall"
	"testing"
)

// Hang answers nothing until the hub hangs up.
func Hang(_ http.ResponseWriter, r *http.Request, _ Call) { <-r.Context().Done() }

// Drop ends an [Answer] by breaking the connection.
func Drop() { panic(http.ErrAbortHandler) }

// Latch holds a backend's answers back until the test lets them go.
type Latch struct {
	opened chan struct{}
	Open   func()
}

// NewLatch returns a latch that is shut.
func NewLatch() *Latch {
	opened := make(chan struct{})
	return &Latch{opened: opened, Open: sync.OnceFunc(func() { close(opened) })}
}

// Wait returns once the latch is open, or the hub has hung up.
func (l *Latch) Wait(r *http.Request) {
	select {
	case <-l.opened:
	case <-r.Context().Done():
	}
}

// Away gives an address that refuses connections until comeBack, and then leads to a backend.
// The port is bound throughout, so that nothing else can take it meanwhile.
func Away(t testing.TB, backend *Backend) (address string, comeBack func()) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	must(err)
	file := os.NewFile(uintptr(socket), "away")
	t.Cleanup(func() { file.Close() })
	must(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	must(err)
	target, err := url.Parse(backend.URL)
	must(err)
	return fmt.Sprintf("http://127.0.0.1:%d", bound.(*syscall.SockaddrInet4).Port), func() {
		t.Helper()
		must(syscall.Listen(socket, syscall.SOMAXCONN))
		listener, err := net.FileListener(file)
		must(err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(target)}}
		server.Start()
		t.Cleanup(server.Close)
	}
}

// Gauge measures how many calls a backend has at once.
type Gauge struct {
	mu        sync.Mutex
	now, peak int
}

// Enter counts a call until leave.
func (g *Gauge) Enter() (leave func()) {
	g.add(1)
	return func() { g.add(-1) }
}

func (g *Gauge) add(calls int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += calls
	g.peak = max(g.peak, g.now)
}

// Peak is the most calls that there have been at once.
func (g *Gauge) Peak() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.peak
}
