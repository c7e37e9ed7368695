package backends

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"time"

	"millrace/internal/remotefs"
)

// The entries of a receipt. They are a stored format.
const (
	dataEntry   = "data"   // the file, until it is moved into view
	noteEntry   = "note"   // what was written
	undoneEntry = "undone" // the call has been compensated
)

// written is the reply to a write, and the note in its receipt.
type written struct {
	File   string `json:"file"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// receipt is a folder named after a call's key. It comes into being by one rename, with the file inside, and the file
// leaves it by another. So it tells a repeat that the file was delivered, even after a reader has taken that away.
type receipt struct {
	folder remotefs.FS
	dir    string
}

func newReceipt(folder remotefs.FS, receipts, key string) receipt {
	sum := sha256.Sum256([]byte(key))
	return receipt{folder, fmt.Sprintf("%s/%x/%x", receipts, sum[:1], sum[:16])}
}

func (r receipt) path(entry string) string { return path.Join(r.dir, entry) }
func (r receipt) shelf() string            { return path.Dir(r.dir) }

// draft is a name beside the receipt that nobody else has.
func (r receipt) draft() receipt { return receipt{r.folder, r.dir + "-" + rand.Text()} }

func (r receipt) has(entry string) (bool, error) {
	_, err := r.folder.Stat(r.path(entry))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// claim makes the receipt with these entries, unless it is there. No rename replaces a folder that has entries.
func (r receipt) claim(entries map[string][]byte) error {
	if there, err := r.has(""); err != nil || there {
		return err
	}
	if err := requireFolder(r.folder); err != nil {
		return err
	}
	draft := r.draft()
	err := r.folder.MkdirAll(draft.dir)
	for entry, content := range entries {
		if err == nil {
			err = draft.put(entry, content)
		}
	}
	if err == nil {
		err = r.folder.Move(draft.dir, r.dir)
	}
	if err == nil || remotefs.Broken(err) {
		return err
	}
	draft.remove()
	if there, _ := r.has(""); there {
		return nil
	}
	return err
}

func (r receipt) put(entry string, content []byte) error {
	file, err := r.folder.Create(r.path(entry))
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if closing := file.Close(); err == nil {
		err = closing
	}
	return err
}

func (r receipt) note() (note written, err error) {
	const longest = 4 << 10
	text, err := readSome(r.folder, r.path(noteEntry), longest)
	if err == nil && (json.Unmarshal(text, &note) != nil || !plainName(note.File) || note.Bytes < 0 || note.Bytes > MaxReply) {
		err = fs.ErrNotExist
	}
	return note, err
}

// bar keeps the call from delivering its file, and reports whether that file is known not to be in effect.
func (r receipt) bar() (bool, error) {
	if err := r.claim(map[string][]byte{undoneEntry: nil}); err != nil {
		return false, err
	}
	if err := r.withdraw(r.path(dataEntry)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	return r.has(undoneEntry)
}

// withdraw takes a file away and marks the call undone, in one rename.
func (r receipt) withdraw(name string) error {
	if err := r.folder.Move(name, r.path(undoneEntry)); err != nil {
		return err
	}
	return r.put(undoneEntry, nil)
}

// forget removes the receipt. It is renamed first, since one that has lost only its file would say "delivered".
func (r receipt) forget() {
	if aside := r.draft(); r.folder.Move(r.dir, aside.dir) == nil {
		aside.remove()
	}
}

// remove leaves what it cannot delete to a later sweep.
func (r receipt) remove() {
	for _, entry := range []string{dataEntry, noteEntry, undoneEntry, ""} {
		_ = r.folder.Remove(r.path(entry))
	}
}

var receiptName = regexp.MustCompile(`^[0-9a-f]{32}(-[A-Z2-7]+)*$`)

// sweep clears a shelf of old receipts, in the background and at most once a day.
func (d *drop) sweep(folder remotefs.FS, shelf string) {
	now := time.Now()
	if last, known := d.swept.Load(shelf); known && now.Sub(last.(time.Time)) < 24*time.Hour {
		return
	}
	d.swept.Store(shelf, now)
	go func() {
		entries, _ := folder.ReadDir(shelf) // tomorrow will do
		for _, entry := range entries {
			if d.life.Err() == nil && receiptName.MatchString(entry.Name()) && now.Sub(entry.ModTime()) > d.settings.KeepReceipts {
				receipt{folder, path.Join(shelf, entry.Name())}.forget()
			}
		}
	}()
}
