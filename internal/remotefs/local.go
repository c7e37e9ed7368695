package remotefs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// local is a folder on this machine.
type local string

func (l local) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(l), name)
}

func (l local) ReadDir(name string) ([]fs.FileInfo, error) {
	dir, err := os.Open(l.path(name))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

func (l local) Stat(name string) (fs.FileInfo, error) { return os.Stat(l.path(name)) }
func (l local) Open(name string) (File, error)        { return os.Open(l.path(name)) }
func (l local) Remove(name string) error              { return os.Remove(l.path(name)) }
func (l local) MkdirAll(name string) error            { return os.MkdirAll(l.path(name), 0o777) }
func (local) Close() error                            { return nil }

func (l local) Create(name string) (io.WriteCloser, error) {
	file, err := os.Create(l.path(name))
	if err != nil {
		return nil, err
	}
	return syncedFile{file}, nil
}

type syncedFile struct{ *os.File }

func (f syncedFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

// Move looks first on the file systems, such as NFS, that have no rename that refuses to replace.
func (l local) Move(from, to string) error {
	if err := renameExclusive(l.path(from), l.path(to)); err == nil {
		l.syncFolderOf(to)
		return nil
	} else if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return &fs.PathError{Op: "rename", Path: to, Err: err}
	}
	if _, err := os.Lstat(l.path(to)); err == nil {
		return &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return l.Replace(from, to)
}

func (l local) Replace(from, to string) error {
	if err := os.Rename(l.path(from), l.path(to)); err != nil {
		return err
	}
	l.syncFolderOf(to)
	return nil
}

func (l local) syncFolderOf(name string) {
	if dir, err := os.Open(filepath.Dir(l.path(name))); err == nil {
		_ = dir.Sync() // not every file system can, and the rename has been done
		dir.Close()
	}
}
