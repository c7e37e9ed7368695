package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// streamReads is how many streams read the database at once. The other connections are left to the lists.
	streamReads = 2
	// stallTimeout is how long a client may take nothing before it is dropped.
	stallTimeout = 10 * time.Minute
)

// errLeft means that a stream's client has gone, stalled or lost its token.
var errLeft = errors.New("the client takes no more of the stream")

// streams is what the answers that go on for long have in common.
type streams struct {
	reads *semaphore.Weighted
	open  context.Context
	end   context.CancelFunc
}

func newStreams() *streams {
	s := &streams{reads: semaphore.NewWeighted(streamReads)}
	s.open, s.end = context.WithCancel(context.Background())
	return s
}

// EndStreams ends every follower and export, which a server's shutdown would otherwise wait for.
func (s *Server) EndStreams() { s.streams.end() }

// stream is one long answer.
type stream struct {
	server *Server
	call   *call
}

// openStream returns a context that ends with the request, or at shutdown.
func (s *Server) openStream(c *call) (_ stream, _ context.Context, done func()) {
	ctx, cancel := context.WithCancel(c.request.Context())
	forget := context.AfterFunc(s.streams.open, cancel)
	return stream{s, c}, ctx, func() {
		forget()
		cancel()
	}
}

func (s stream) begin(contentType string) {
	header := s.call.writer.Header()
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no") // for nginx
	header["X-Content-Type-Options"] = noSniffing
}

// read takes a turn at the database. Nothing is written to the client meanwhile, so a slow one holds no connection.
func (s stream) read(ctx context.Context, step func() error) error {
	if err := s.server.streams.reads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.server.streams.reads.Release(1)
	return step()
}

// admitted reports whether the request would still be let in.
func (s stream) admitted() bool {
	return s.server.admit(&call{writer: s.call.writer, request: s.call.request}, toRead) == nil
}

func (s stream) write(text []byte) error {
	control := http.NewResponseController(s.call.writer)
	if !s.admitted() || control.SetWriteDeadline(time.Now().Add(stallTimeout)) != nil {
		return errLeft
	}
	if _, err := s.call.writer.Write(text); err != nil || control.Flush() != nil {
		return errLeft
	}
	return nil
}
