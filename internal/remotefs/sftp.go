package remotefs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"

	"github.com/pkg/sftp"
)

// server is a folder on an SFTP server.
type server struct {
	root    string
	line    *line
	client  *sftp.Client
	release func() bool
}

func (s *server) path(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(s.root, name)
}

// ask runs one operation against the clock, and tells a lost connection from a refusal.
func ask[T any](s *server, operation func() (T, error)) (T, error) {
	defer s.line.await()()
	result, err := operation()
	if err == nil {
		return result, nil
	}
	_, network := errors.AsType[*net.OpError](err)
	switch failed, silent := s.line.state(); {
	case silent:
		err = &Error{Lost, fmt.Sprintf("the SFTP server fell silent for %s", s.line.timeout), "Check the server and the network, or raise timeout."}
	case failed || network || errors.Is(err, sftp.ErrSSHFxConnectionLost):
		err = &Error{Lost, "the connection to the SFTP server broke", "Check the server and the network."}
	}
	return result, err
}

func (s *server) do(operation func() error) error {
	_, err := ask(s, func() (struct{}, error) { return struct{}{}, operation() })
	return err
}

func (s *server) ReadDir(name string) ([]fs.FileInfo, error) {
	return ask(s, func() ([]fs.FileInfo, error) { return s.client.ReadDir(s.path(name)) })
}

func (s *server) Stat(name string) (fs.FileInfo, error) {
	return ask(s, func() (fs.FileInfo, error) { return s.client.Stat(s.path(name)) })
}

func (s *server) Open(name string) (File, error) { return s.open(name, os.O_RDONLY) }

func (s *server) Create(name string) (io.WriteCloser, error) {
	return s.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

func (s *server) open(name string, flags int) (*serverFile, error) {
	file, err := ask(s, func() (*sftp.File, error) { return s.client.OpenFile(s.path(name), flags) })
	if err != nil {
		return nil, err
	}
	return &serverFile{server: s, file: file, written: flags != os.O_RDONLY}, nil
}

// Move looks first, since some servers replace where the protocol says that they must refuse.
func (s *server) Move(from, to string) error {
	if _, err := s.Stat(to); err == nil {
		return &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.do(func() error { return s.client.Rename(s.path(from), s.path(to)) })
}

func (s *server) Replace(from, to string) error {
	if _, atomic := s.client.HasExtension("posix-rename@openssh.com"); atomic {
		return s.do(func() error { return s.client.PosixRename(s.path(from), s.path(to)) })
	}
	if err := s.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.Move(from, to)
}

func (s *server) Remove(name string) error {
	return s.do(func() error { return s.client.Remove(s.path(name)) })
}

func (s *server) MkdirAll(name string) error {
	return s.do(func() error { return s.client.MkdirAll(s.path(name)) })
}

// Close cuts the socket first, or it would wait for a server that has stalled.
func (s *server) Close() error {
	s.release()
	err := s.line.Close()
	s.client.Close()
	return err
}

type serverFile struct {
	server  *server
	file    *sftp.File
	written bool
}

func (f *serverFile) ReadAt(p []byte, offset int64) (int, error) {
	return ask(f.server, func() (int, error) { return f.file.ReadAt(p, offset) })
}

// writeBytes is one packet. The answers to writes are too small to show on the line, so each has the clock to itself.
const writeBytes = 32 << 10

func (f *serverFile) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = ask(f.server, func() (int, error) { return f.file.Write(p[written:min(written+writeBytes, len(p))]) })
		written += n
	}
	return written, err
}

func (f *serverFile) Close() error {
	return f.server.do(func() error {
		if _, can := f.server.client.HasExtension("fsync@openssh.com"); can && f.written {
			return errors.Join(f.file.Sync(), f.file.Close())
		}
		return f.file.Close()
	})
}
