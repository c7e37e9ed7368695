package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/internal/client/sender"
	"millrace/internal/config"
	"millrace/internal/terminal"
)

// Exit codes. Scripts rely on them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnavailable = 3
	exitConflict    = 4
	exitPending     = 5
	exitInterrupted = 130
)

const exitHelp = `Exit codes:
  0    done
  1    refused or failed
  2    the command line is wrong
  3    the hub is away or full: try again later
  4    send: an id was reused with other content
  5    send --wait: messages are still pending
  130  interrupted`

// usageError is a mistake in the command line.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// execute runs the command line, reports its error, and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// What goes wrong before the command itself starts is wrong with the command line.
	started, prepare := false, root.PersistentPreRunE
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		err := prepare(cmd, args)
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	report(root.ErrOrStderr(), err)
	switch _, misused := errors.AsType[usageError](err); {
	case misused || !started:
		fmt.Fprintf(root.ErrOrStderr(), "Usage: %s\nSee `%s --help`.\n", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil:
		return exitInterrupted
	case client.Unavailable(err):
		return exitUnavailable
	case errors.Is(err, sender.ErrConflict):
		return exitConflict
	case errors.Is(err, sender.ErrPending):
		return exitPending
	default:
		return exitFailed
	}
}

func report(out io.Writer, err error) {
	// Editors look for a mistake's file at the start of its line.
	if _, located := errors.AsType[config.Mistakes](err); !located {
		fmt.Fprint(out, "millrace: ")
	}
	fmt.Fprint(out, terminal.Block("", err.Error()))
}
