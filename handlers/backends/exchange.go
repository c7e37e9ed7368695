package backends

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// Calls are written and read by fasthttp, on the worker's own goroutine. net/http's transport hands each call to two
// more goroutines, which took nearly half of the hub's time, and it resends requests without being asked.

const (
	maxReplyHeader = 64 << 10
	// keptBufferBytes is the largest buffer that is used again.
	keptBufferBytes = 64 << 10
)

// workspace holds the buffers of one call.
type workspace struct {
	header fasthttp.RequestHeader
	reply  fasthttp.Response
	out    []byte
	in     *bufio.Reader
}

var workspaces = sync.Pool{New: func() any { return &workspace{in: bufio.NewReaderSize(nil, maxReplyHeader)} }}

func (w *workspace) recycle() {
	w.header.Reset()
	w.reply.ReleaseBody(keptBufferBytes)
	w.reply.Reset()
	w.in.Reset(nil)
	workspaces.Put(w)
}

// progress is how far a call got.
type progress struct {
	copies    int  // of the request that may have reached the backend
	connected bool // false if the last try got no connection
	timedOut  bool
}

func (h *HTTP) exchange(ctx context.Context, request *Request, target string, deadline time.Time, token *accessToken) Result {
	w := workspaces.Get().(*workspace)
	defer w.recycle()
	if failure := h.writeHeader(&w.header, request, target, token); failure != nil {
		return Result{Failure: failure}
	}
	var (
		seen progress
		conn *connection
	)
	if !request.Once { // a new connection cannot have gone stale, which would leave the outcome in doubt for no reason
		conn = h.idle.take()
	}
	answered, err := h.roundTrip(ctx, conn, w, request, deadline, &seen)
	if err != nil && conn != nil && !answered && !seen.timedOut && ctx.Err() == nil {
		// Most likely the backend closed the idle connection just as it was taken.
		_, err = h.roundTrip(ctx, nil, w, request, deadline, &seen)
	}
	result := Result{Status: w.reply.StatusCode(), Resent: seen.copies > 1}
	if err == nil {
		result.Body, err = replyBody(&w.reply)
	}
	if err != nil {
		return Result{Failure: h.failure(ctx, err, seen, request)}
	}
	w.reply.Header.SetNoDefaultContentType(true)
	result.ContentType, result.Body = string(w.reply.Header.ContentType()), h.secrets.redact(result.Body)
	if token != nil {
		result.Body = token.secrets.redact(result.Body)
	}
	if result.Status/100 != 2 {
		result.RetryAfter = retryAfter(string(w.reply.Header.Peek("Retry-After")), string(w.reply.Header.Peek("Date")), time.Now())
	}
	return result
}

// roundTrip sends the request on a connection, or with nil on a new one. It reports whether any of a reply came.
func (h *HTTP) roundTrip(ctx context.Context, conn *connection, w *workspace, request *Request, deadline time.Time, seen *progress) (answered bool, err error) {
	if seen.connected = false; ctx.Err() != nil {
		if conn != nil {
			h.idle.put(conn)
		}
		return false, ctx.Err()
	}
	if conn == nil {
		conn = new(connection)
		if conn.Conn, err = h.route.dial(ctx, deadline); err != nil {
			return false, err
		}
	}
	if err := conn.SetDeadline(deadline); err != nil {
		conn.Close()
		return false, err
	}
	seen.copies++
	seen.connected = true
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	// A server that refuses a certificate or an upload says so and closes at once, so its last words are read whether
	// or not the write got through.
	written := w.send(conn, request.Body)
	w.in.Reset(conn)
	if _, err = w.in.Peek(1); err == nil {
		answered, w.reply.SkipBody = true, request.Method == http.MethodHead
		err = w.reply.ReadLimitBody(w.in, MaxReply)
	}
	seen.timedOut = err != nil && (errors.Is(err, os.ErrDeadlineExceeded) || !time.Now().Before(deadline))
	clean := stop() && err == nil && written == nil && w.in.Buffered() == 0
	if clean && !request.Once && !w.reply.ConnectionClose() && w.reply.StatusCode() != http.StatusSwitchingProtocols {
		h.idle.put(conn)
	} else {
		conn.Close()
	}
	return answered, err
}

// send writes a small request in one piece.
func (w *workspace) send(conn io.Writer, body []byte) error {
	w.out = w.header.AppendBytes(w.out[:0])
	if len(body) <= keptBufferBytes {
		w.out, body = append(w.out, body...), nil
	}
	_, err := conn.Write(w.out)
	if err == nil && len(body) > 0 {
		_, err = conn.Write(body)
	}
	return err
}

// replyBody copies the body out of the workspace. The hub asks for no compression, but a step's headers may.
func replyBody(reply *fasthttp.Response) ([]byte, error) {
	switch {
	case len(reply.Body()) == 0:
		return nil, nil
	case strings.EqualFold(string(reply.Header.ContentEncoding()), "gzip"):
		return reply.BodyGunzipWithLimit(MaxReply)
	default:
		return bytes.Clone(reply.Body()), nil
	}
}

const maxRetryAfter = time.Hour

func retryAfter(value, date string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The date is by the backend's clock, which may not agree with ours.
	if sent, err := http.ParseTime(date); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
