package remotefs

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// line is a connection that fails once the server has been silent for too long while it owes an answer.
// A slow transfer, or an idle session, can therefore last for any time.
type line struct {
	net.Conn
	timeout time.Duration

	mu      sync.Mutex
	awaited int
	failure error
}

// await starts the clock, until the function that it returns is called.
func (l *line) await() (answered func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.awaited++; l.awaited == 1 {
		l.rewind()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.awaited--
		l.rewind()
	}
}

func (l *line) rewind() {
	var deadline time.Time
	if l.awaited > 0 {
		deadline = time.Now().Add(l.timeout)
	}
	_ = l.SetDeadline(deadline) // it fails only once the connection is closed
}

// keepaliveBytes is more than a server's keep-alive takes. Those go on while its SFTP process hangs, so they are no sign of an answer.
const keepaliveBytes = 256

func (l *line) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && l.failure == nil {
		l.failure = err
	}
	if n > keepaliveBytes {
		l.rewind()
	}
	return n, err
}

// state reports whether the connection has failed, and whether that was by silence.
func (l *line) state() (failed, silent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure != nil, errors.Is(l.failure, os.ErrDeadlineExceeded)
}
