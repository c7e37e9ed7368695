package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/export"
)

const (
	exportPage = 5000
	// bodiesPage is smaller, because each read of bodies measures the whole rest of the page.
	bodiesPage = 1000
)

// export sends the events that the log held when it was asked, in one answer.
func (s *Server) export(c *call) error {
	q := c.query()
	after, filter := q.events()
	encoder := export.Encoder{
		Format: cmp.Or(oneOf(q, "format", export.Formats()), export.NDJSON),
		Bodies: oneOf(q, "bodies", []string{"true", "false"}) == "true",
	}
	if err := q.check(); err != nil {
		return err
	}
	out, ctx, done := s.openStream(c)
	defer done()
	scan, err := s.service.Scan(ctx, after, filter)
	if err != nil {
		return err
	}
	if encoder.Hub, err = s.service.HubID(ctx); err != nil {
		return err
	}
	out.begin(encoder.ContentType())
	if c.request.Method == http.MethodHead {
		return nil
	}
	if err := out.export(ctx, scan, encoder); err != nil {
		if ctx.Err() == nil && !errors.Is(err, errLeft) {
			slog.Error("an export was cut short", "error", err)
		}
		panic(http.ErrAbortHandler) // a broken connection, so that the part cannot pass for the whole
	}
	return nil
}

func (s stream) export(ctx context.Context, scan *operations.Scan, encoder export.Encoder) error {
	var (
		text    bytes.Buffer
		pending []domain.Record
	)
	if err := encoder.Begin(&text); err != nil {
		return err
	}
	limit := exportPage
	if encoder.Bodies {
		limit = bodiesPage
	}
	for {
		if err := s.write(text.Bytes()); err != nil || (len(pending) == 0 && scan.Done()) {
			return err
		}
		var part []domain.Record
		err := s.read(ctx, func() (err error) {
			if len(pending) == 0 {
				pending, err = scan.Next(ctx, limit)
			}
			if part = pending; encoder.Bodies && len(pending) > 0 {
				part, err = scan.WithBodies(ctx, pending)
			}
			return err
		})
		if err != nil {
			return err
		}
		pending = pending[len(part):]
		text.Reset()
		if err := encoder.Write(&text, part); err != nil {
			return err
		}
	}
}
