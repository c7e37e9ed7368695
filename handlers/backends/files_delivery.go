package backends

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"

	"millrace/internal/remotefs"
)

// delivery is one call to a folder.
type delivery struct {
	*drop
	folder  remotefs.FS
	request *Request
	acted   *atomic.Bool // it may have changed what the folder's readers see
}

func (d delivery) receiptFor(key string) receipt {
	return newReceipt(d.folder, d.settings.Receipts, key)
}

func (d delivery) run(ctx context.Context) (Result, error) {
	if d.request.Doubted {
		// Bar the call that is being undone. If its file never appeared, that is all there is to do.
		if barred, err := d.receiptFor(d.request.Undoes).bar(); err != nil || barred {
			return done([]byte("{}")), err
		}
	}
	if d.request.Fields.Get("action") == "remove" {
		return d.takeBack(d.receiptFor(d.request.Undoes))
	}
	return d.write(ctx, d.receiptFor(d.request.Key))
}

func (d delivery) write(ctx context.Context, r receipt) (Result, error) {
	name, body := d.request.Fields.Get("file"), d.request.Body
	reply, _ := json.Marshal(written{File: name, Bytes: int64(len(body)), SHA256: fmt.Sprintf("%x", sha256.Sum256(body))}) // always encodes
	if err := r.claim(map[string][]byte{dataEntry: body, noteEntry: reply}); err != nil {
		return Result{}, err
	}
	switch err := d.publish(ctx, r, name); {
	case errors.Is(err, fs.ErrExist):
		if !d.request.Unknown { // there is no other copy to guard against
			r.forget()
		}
		return Result{
			Status: http.StatusConflict, Cause: "The backend already has another file of that name.",
			Fix: "Retry once that file has been taken, or make the step's file unique, for example with \\($key).",
		}, nil
	case err != nil:
		return Result{}, err
	}
	if undone, err := r.has(undoneEntry); err != nil || undone {
		return overtaken(), err
	}
	d.sweep(d.folder, r.shelf())
	return done(reply), nil
}

// publish moves the file into view, unless an earlier copy of the call has.
func (d delivery) publish(ctx context.Context, r receipt, name string) error {
	turn := d.turnFor(name)
	turn.Lock()
	defer turn.Unlock()
	if waiting, err := r.has(dataEntry); err != nil || !waiting {
		return err
	}
	before := d.acted.Swap(true)
	if err := ctx.Err(); err != nil {
		return err
	}
	err := d.folder.Move(r.path(dataEntry), name)
	if err == nil || remotefs.Broken(err) {
		return err
	}
	waiting, unsure := r.has(dataEntry)
	if unsure != nil || !waiting {
		return unsure
	}
	d.acted.Store(before)
	return err
}

// takeBack removes the file that a call wrote, and no other that has its name.
func (d delivery) takeBack(r receipt) (Result, error) {
	gone := Result{
		Status: statusRefused, Cause: "The backend no longer has the file as it was written: it has been taken or changed.",
		Fix: "Tell whoever reads the folder to disregard it.",
	}
	if undone, err := r.has(undoneEntry); err != nil || undone {
		return done([]byte("{}")), err
	}
	note, err := r.note()
	if err == nil {
		turn := d.turnFor(note.File)
		turn.Lock()
		defer turn.Unlock()
		err = d.verify(note)
	}
	if err == nil {
		d.acted.Store(true)
		err = r.withdraw(note.File)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return gone, requireFolder(d.folder)
	}
	return done([]byte("{}")), err
}

// verify gives [fs.ErrNotExist] unless the file is there as it was written.
func (d delivery) verify(note written) error {
	content, err := readSome(d.folder, note.File, note.Bytes+1)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(content)) != note.SHA256 {
		return fs.ErrNotExist
	}
	return err
}

func readSome(folder remotefs.FS, name string, limit int64) ([]byte, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, limit))
}
