package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"millrace/internal/document"
	"millrace/internal/wire"
)

// bodyPiece is the size of a small request, and the step in which a large one is given room.
const bodyPiece = 1 << 20

// room bounds the memory of large requests. Each takes shared room as its bytes
// arrive, so a slow sender holds only what it has sent. When that is full, one at
// a time may finish in the reserve, or else they would all wait for one another.
type room struct {
	shared, reserve chan struct{}
	// A sender has pieceTime for each piece. In the reserve it holds others up,
	// so it has hurriedTime for each, and reserveTime for all.
	pieceTime, hurriedTime, reserveTime time.Duration
}

func newRoom() *room {
	return &room{
		shared: make(chan struct{}, document.MaxRequestBytes/bodyPiece), reserve: make(chan struct{}, 1),
		pieceTime: time.Minute, hurriedTime: 5 * time.Second, reserveTime: 30 * time.Second,
	}
}

// share is the room that one request holds.
type share struct {
	*room
	pieces   int
	reserved time.Time // zero outside the reserve
}

// grow waits for room for one more piece, and says by when that must have come.
func (s *share) grow(ctx context.Context) (deadline time.Time, err error) {
	if s.reserved.IsZero() {
		select {
		case s.shared <- struct{}{}:
		default:
			select {
			case s.shared <- struct{}{}:
			case s.reserve <- struct{}{}:
				s.reserved = time.Now()
			case <-ctx.Done():
				return deadline, ctx.Err()
			}
		}
	}
	if s.reserved.IsZero() {
		s.pieces++
		return time.Now().Add(s.pieceTime), nil
	}
	return time.Now().Add(min(s.hurriedTime, s.reserveTime-time.Since(s.reserved))), nil
}

// release may be called again, to no effect.
func (s *share) release() {
	for ; s.pieces > 0; s.pieces-- {
		<-s.shared
	}
	if !s.reserved.IsZero() {
		s.reserved = time.Time{}
		<-s.reserve
	}
}

var errTooLarge = wire.Problem{Status: http.StatusRequestEntityTooLarge, Detail: "the request is over 64 MiB: send its messages in several requests"}

// read reads a request's body. The caller releases its room when done with the bytes.
func (r *room) read(c *call) (body []byte, release func(), err error) {
	release = func() {}
	switch size := c.request.ContentLength; {
	case size > document.MaxRequestBytes:
		return nil, nil, new(errTooLarge)
	case size >= 0 && size <= bodyPiece:
		body = make([]byte, size)
		_, err = io.ReadFull(c.request.Body, body)
	default:
		held := &share{room: r}
		release = held.release
		body, err = held.read(c)
	}
	if err == nil {
		return body, release, nil
	}
	release()
	switch {
	case is[*http.MaxBytesError](err):
		return nil, nil, new(errTooLarge)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, nil, problem(http.StatusRequestTimeout, "the request's body came too slowly, and nothing was stored: send it again, or in smaller requests")
	default:
		return nil, nil, problem(http.StatusBadRequest, "the request's body was cut off, and nothing was stored: send it again")
	}
}

func (s *share) read(c *call) ([]byte, error) {
	source, control := http.MaxBytesReader(c.writer, c.request.Body, document.MaxRequestBytes), http.NewResponseController(c.writer)
	var pieces [][]byte
	for {
		piece, err := io.ReadAll(io.LimitReader(source, bodyPiece))
		if err != nil {
			return nil, err
		}
		if pieces = append(pieces, piece); len(piece) < bodyPiece {
			// A deadline left standing would cut off a caller that waits for its message.
			return bytes.Join(pieces, nil), control.SetReadDeadline(time.Time{})
		}
		deadline, err := s.grow(c.request.Context())
		if err == nil {
			err = control.SetReadDeadline(deadline)
		}
		if err != nil {
			return nil, err
		}
	}
}
