// Package demo runs the orders example with all that it needs, and tells what happens to it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"millrace/internal/client/show"
)

// chapter is one part of the story. It fails if what it sees is not what it set out to show.
type chapter struct {
	title string
	tell  func(context.Context, *story) error
}

// Each chapter has a file of its own, and starts where the one before it ended.
var chapters = []chapter{
	{"Orders arrive out of order", outOfOrder},
	{"The ERP goes down", outage},
	{"The ERP refuses an order", refusal},
	{"An edit releases the group", edit},
}

// Options says how the demo is told.
type Options struct {
	Out io.Writer
	// Log hears of the private PostgreSQL, whose first start may need a download.
	Log *slog.Logger
	// Pace is the pause that lets a person read.
	Pace time.Duration
	// Exit ends the demo with the story. Otherwise it stays up until ctx ends.
	Exit        bool
	PostgresBin string
}

// Run tells the story, and leaves nothing behind.
func Run(interrupted context.Context, options Options) (err error) {
	ctx, fail := context.WithCancelCause(interrupted)
	defer fail(nil)
	stage := &stage{fail: fail}
	defer func() { err = errors.Join(err, stage.close()) }()

	fmt.Fprintln(options.Out, "Starting PostgreSQL, a tax engine, an ERP and the hub, with examples/orders/millrace.yaml.")
	if err = stage.open(ctx, options); err == nil {
		err = newStory(stage, options).tell(ctx)
	}
	if err == nil && !options.Exit {
		stage.invite(options.Out)
		<-ctx.Done()
	}
	switch {
	case interrupted.Err() != nil && (err == nil || !options.Exit):
		fmt.Fprintln(options.Out, "\nStopping, and removing the demo's data.")
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

func (s *stage) invite(out io.Writer) {
	fmt.Fprintf(out, `
It is all still running:

  hub         %[1]s
  tax engine  %[2]s/documents
  ERP         %[3]s
  files       %[4]s

Try these in another terminal (from a clone, millrace is go run ./cmd/millrace):

  export MILLRACE_HUB=%[1]s
  millrace messages
  millrace explain NUMBER
  millrace events --follow
  echo '{"orderNr": 2, "customer": "Ana", "state": "MG", "product": "tea", "quantity": 1, "price": 7.25}' | millrace send orders -
  millrace groups
  millrace groups skip orders Ana

Ctrl-C stops it, and removes its data.
`, s.hubURL, s.taxURL, s.erpURL, show.Quote(s.folder))
}
