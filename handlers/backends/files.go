package backends

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode"

	"millrace/internal/config"
	"millrace/internal/remotefs"
)

const maxFileName = 255

// drop writes files in a folder, on this machine or on an SFTP server.
type drop struct {
	peer
	settings *config.Drop
	timeout  time.Duration

	mu     sync.Mutex
	folder remotefs.FS // nil until connected
	life   context.Context
	end    context.CancelFunc

	// names makes calls for one name take turns, as not every server refuses to rename over a file.
	names [64]sync.Mutex
	swept sync.Map // folders of receipts, to when each was last cleared
}

func newDrop(backend *config.Backend, p peer) (driver, error) {
	d := &drop{peer: p, settings: backend.Settings.(*config.Drop), timeout: backend.Timeout}
	d.life, d.end = context.WithCancel(context.Background())
	return d, nil
}

func (d *drop) close() {
	d.end()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.folder != nil {
		d.folder.Close()
	}
}

func (d *drop) open(ctx context.Context) (folder remotefs.FS, fresh bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if fresh = d.folder == nil; fresh && ctx.Err() != nil {
		return nil, true, ctx.Err()
	} else if fresh {
		d.folder, err = remotefs.Open(d.life, &d.settings.Remote, d.timeout)
	}
	return d.folder, fresh, err
}

func (d *drop) discard(folder remotefs.FS) {
	folder.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.folder == folder {
		d.folder = nil
	}
}

// within does work on the folder, and returns when ctx ends even if a file system hangs.
func (d *drop) within(ctx context.Context, work func(remotefs.FS) (Result, error)) (Result, error) {
	type outcome struct {
		Result
		err error
	}
	ended := make(chan outcome, 1)
	go func() {
		var o outcome
		for again := true; again; { // a kept session may have been closed by the server
			folder, fresh, err := d.open(ctx)
			if o.err = err; err != nil {
				break
			}
			if o.Result, o.err = work(folder); remotefs.Broken(o.err) {
				d.discard(folder)
			}
			again = remotefs.Broken(o.err) && !fresh && ctx.Err() == nil
		}
		ended <- o
	}()
	select {
	case o := <-ended:
		return o.Result, o.err
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

func (d *drop) check(ctx context.Context) *Failure {
	_, err := d.within(ctx, func(folder remotefs.FS) (Result, error) { return Result{}, requireFolder(folder) })
	if err != nil {
		return d.failure(err, "open the folder", false)
	}
	return nil
}

// requireFolder keeps files from going to a mount point whose share is away.
func requireFolder(folder remotefs.FS) error {
	info, err := folder.Stat(".")
	if err == nil && !info.IsDir() {
		return syscall.ENOTDIR
	}
	return err
}

func (d *drop) call(ctx context.Context, request *Request) Result {
	if request.Fields.Get("action") != "remove" && !plainName(request.Fields.Get("file")) {
		return Result{Failure: badRequest(fmt.Sprintf(
			"The file's name is empty, over %d bytes long, starts with a dot, or holds a slash, a backslash or a control character.", maxFileName))}
	}
	var connected, acted atomic.Bool
	result, err := d.within(ctx, func(folder remotefs.FS) (Result, error) {
		connected.Store(true)
		return delivery{drop: d, folder: folder, request: request, acted: &acted}.run(ctx)
	})
	switch {
	case err == nil:
		result.Resent = result.Status != statusDone && acted.Load()
		return result
	case ctx.Err() != nil && connected.Load():
		return Result{Failure: d.lost(ctx, err)}
	default:
		return Result{Failure: d.failure(err, "write in the folder", acted.Load())}
	}
}

func plainName(name string) bool {
	return name != "" && len(name) <= maxFileName && name[0] != '.' && !strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (d *drop) turnFor(name string) *sync.Mutex {
	return &d.names[crc32.ChecksumIEEE([]byte(strings.ToLower(name)))%uint32(len(d.names))]
}

// failure explains an error. Unless the call has acted where others can see it, nothing counts as sent.
func (d *drop) failure(err error, action string, acted bool) *Failure {
	failure := &Failure{Kind: FailureConnect, Sent: acted}
	failure.Cause, failure.Fix = remotefs.Explain(action, err)
	known, _ := errors.AsType[*remotefs.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		failure.Cause, failure.Fix = "no answer came in time from "+d.name, "Check that it is running, and that no firewall is in the way."
	case errors.Is(err, fs.ErrPermission), known != nil && known.Trouble == remotefs.Refused:
		failure.Kind = FailureCredentials
	case acted:
		failure.Kind = FailureBroken
	}
	return failure
}
