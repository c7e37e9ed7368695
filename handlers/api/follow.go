package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/export"
	"millrace/outbox"
)

const (
	eventStream = "text/event-stream"
	followPage  = 500
	keepAlive   = 10 * time.Second
	// idleTurn is how often an idle follower's token is checked.
	idleTurn = time.Second
	// gather is the least time between two looks at the head, so that a busy log costs a follower few reads.
	gather = 50 * time.Millisecond
)

// follow sends the log as server-sent events, until the client leaves, loses its token, or the hub stops.
func (s *Server) follow(c *call) error {
	q := c.query()
	after, filter := q.events()
	if !filter.Until.IsZero() {
		q.refuse("until cannot be followed: leave it out, or ask for pages")
	}
	if last := c.request.Header.Get("Last-Event-ID"); last != "" {
		position, err := strconv.ParseUint(last, 10, 63)
		if err != nil {
			q.refuse("Last-Event-ID must be the position of an event, not %q", last)
		}
		after = domain.Position(position)
	}
	if err := q.check(); err != nil {
		return err
	}
	out, ctx, done := s.openStream(c)
	defer done()
	scan, err := s.service.Scan(ctx, after, filter)
	if err == nil {
		err = scan.CheckStart()
	}
	if err != nil {
		return err
	}
	out.begin(eventStream)
	if c.request.Method == http.MethodHead {
		return nil
	}
	f := follower{stream: out, scan: scan}
	if err := f.run(ctx); ctx.Err() == nil && !errors.Is(err, errLeft) && !is[*outbox.ArchivedError](err) {
		slog.Error("a follower of the log was cut off", "error", err)
	}
	return nil
}

type follower struct {
	stream
	scan          *operations.Scan
	wrote, looked time.Time
}

func (f *follower) run(ctx context.Context) error {
	for ctx.Err() == nil && f.admitted() {
		if time.Since(f.wrote) >= keepAlive {
			if err := f.send([]byte(": keep-alive\n\n")); err != nil {
				return err
			}
		}
		if err := f.step(ctx); outbox.IsOutage(err) {
			rest(ctx, idleTurn)
		} else if err != nil {
			return err
		}
	}
	return errLeft
}

func (f *follower) step(ctx context.Context) error {
	if f.scan.Done() {
		if !f.scan.Await(ctx, idleTurn) {
			return nil
		}
		rest(ctx, gather-time.Since(f.looked))
		f.looked = time.Now()
		return f.read(ctx, func() error { return f.scan.Extend(ctx) })
	}
	var records []domain.Record
	err := f.read(ctx, func() (err error) {
		records, err = f.scan.Next(ctx, followPage)
		return err
	})
	if len(records) == 0 {
		return err
	}
	// The events have no name, so that a browser's onmessage sees every type.
	var frames bytes.Buffer
	for i := range records {
		fmt.Fprintf(&frames, "id: %d\ndata: ", records[i].Position)
		if err := (export.Encoder{Format: export.NDJSON}).Write(&frames, records[i:i+1]); err != nil {
			return err
		}
		frames.WriteByte('\n')
	}
	return f.send(frames.Bytes())
}

func (f *follower) send(frames []byte) error {
	f.wrote = time.Now()
	return f.write(frames)
}

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
