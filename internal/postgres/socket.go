package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The socket is not in the data folder, whose path may exceed the hundred or so bytes that a socket's can have, and
// whose file system may not hold sockets. Nor does it follow TMPDIR, which may be as deep, or closed to the account.
const (
	socketParent = "/tmp"
	socketPrefix = "millrace-pg-"
	socketPort   = "5432"
)

// socketFolder holds the server's socket. Only the server's account and root can enter it.
type socketFolder string

// newSocketFolder picks a name that no other user can have taken first.
func newSocketFolder(owner account) (socketFolder, error) {
	dir, err := os.MkdirTemp(socketParent, socketPrefix)
	if err != nil {
		return "", fmt.Errorf("create the socket's folder: %w: make %s writable", err, socketParent)
	}
	return socketFolder(dir), owner.own(dir)
}

func (f socketFolder) socket() string { return filepath.Join(string(f), ".s.PGSQL."+socketPort) }

// url spells out what a PG* variable in the client's environment could otherwise redirect.
func (f socketFolder) url() string {
	query := url.Values{"host": {string(f)}, "port": {socketPort}, "sslmode": {"disable"}}
	return (&url.URL{Scheme: "postgres", User: url.User(superuser), Path: "/" + databaseName, RawQuery: query.Encode()}).String()
}

func (f socketFolder) ours() bool {
	return filepath.Dir(string(f)) == socketParent && strings.HasPrefix(filepath.Base(string(f)), socketPrefix)
}

func (f socketFolder) private(owner account) bool {
	info, err := os.Lstat(string(f))
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && ownerOf(info).uid == owner.uid
}

// intact reports that the socket is still there, and that no other user has put theirs in its place.
func (f socketFolder) intact(owner account) bool {
	_, err := os.Lstat(f.socket())
	return err == nil && f.private(owner)
}

func (f socketFolder) answers() bool {
	conn, err := net.DialTimeout("unix", f.socket(), time.Second)
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

// prepare makes the folder again if it went with a dead server.
func (f socketFolder) prepare(owner account) error {
	err := os.Mkdir(string(f), 0o700)
	if err == nil {
		err = owner.own(string(f))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if !f.private(owner) {
		return fmt.Errorf("the socket's folder %s is no longer private: restart the hub", f)
	}
	return nil
}

// remove takes only what PostgreSQL puts there. What it cannot remove harms no later start, which picks a new name.
func (f socketFolder) remove() {
	if info, err := os.Lstat(string(f)); err != nil || !info.IsDir() || !f.ours() {
		return
	}
	os.Remove(f.socket())
	os.Remove(f.socket() + ".lock")
	os.Remove(string(f))
}
