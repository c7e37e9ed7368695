// Package remotefs is a folder on this machine or on an SFTP server, behind one interface.
package remotefs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"millrace/internal/config"
)

// FS is an open folder, safe for concurrent use. Names use slashes, and a relative one starts at the
// folder. They are not confined to it: check those that come from outside. Errors match [fs.ErrNotExist]
// and [fs.ErrPermission] where they apply; after [Broken] ones, open the folder again.
type FS interface {
	// ReadDir lists a folder in no order, without following links.
	ReadDir(name string) ([]fs.FileInfo, error)
	Stat(name string) (fs.FileInfo, error)
	Open(name string) (File, error)
	// Create makes or empties a file. Close puts it on disk, where the server can.
	Create(name string) (io.WriteCloser, error)
	// Move renames a file, and fails with [fs.ErrExist] rather than replace another.
	Move(from, to string) error
	// Replace renames a file over any other.
	Replace(from, to string) error
	Remove(name string) error
	MkdirAll(name string) error
	// Close ends whatever is under way on a server.
	Close() error
}

// File is open for reading. Over SFTP, large reads are much the faster.
type File interface {
	io.ReaderAt
	io.Closer
}

// Open connects, for no longer than ctx lasts. It does not look whether the folder
// exists. A server that owes an answer and is silent for timeout loses the connection.
func Open(ctx context.Context, remote *config.Remote, timeout time.Duration) (FS, error) {
	if remote.Host == "" {
		return local(remote.Path), nil
	}
	return dial(ctx, remote, timeout)
}

// Trouble says what kind of failure an [*Error] is.
type Trouble uint8

// The failures of a connection.
const (
	Unreachable Trouble = iota + 1 // there was no session, so nothing was done
	Refused                        // the host key or the credentials are wrong
	Lost                           // it broke or fell silent, so the last operation may have been done
)

// Error is a failure of the connection, in plain words. It quotes no secret.
type Error struct {
	Trouble    Trouble
	Cause, Fix string
}

func (e *Error) Error() string { return e.Cause }

// Broken reports whether an error is about the connection, and not about a file.
func Broken(err error) bool {
	_, broken := errors.AsType[*Error](err)
	return broken
}

// Explain gives the cause and fix for an error from an action, such as "list the folder".
func Explain(action string, err error) (cause, fix string) {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Cause, known.Fix
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Sprintf("cannot %s: it does not exist", action), "Create the folder, or correct url."
	case errors.Is(err, fs.ErrPermission):
		return fmt.Sprintf("cannot %s: permission is denied", action), "Let the hub's user read and write there."
	}
	for errors.Unwrap(err) != nil { // the wrapping quotes paths, which may hold a secret
		err = errors.Unwrap(err)
	}
	return fmt.Sprintf("cannot %s: %v", action, err), "Check the folder, its permissions and its free space."
}
