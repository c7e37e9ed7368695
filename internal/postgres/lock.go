package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	lockName = "millrace.lock"
	// lockPatience lets a killed hub finish dying, and a new holder write its pid.
	lockPatience = time.Second
)

// InUseError refuses a second process on one data folder.
type InUseError struct {
	DataDir string
	PID     int
}

func (e *InUseError) Error() string {
	return fmt.Sprintf("the data folder %s is in use by another millrace (pid %d): stop it, or choose another folder with --data", e.DataDir, e.PID)
}

// folderLock ends with its process, however that ends. Go opens files close-on-exec, so no child inherits it.
type folderLock struct{ file *os.File }

func lockFolder(ctx context.Context, dir string) (*folderLock, error) {
	mode := fs.FileMode(0o700)
	if isRoot() && !canInheritFolders() {
		mode = 0o711 // the server's account must pass through; everything inside is private
	}
	if err := os.MkdirAll(dir, mode); err != nil {
		return nil, fmt.Errorf("create the data folder: %w: choose another with --data", err)
	}
	file, err := openOwnFile(filepath.Join(dir, lockName), os.O_RDWR)
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w: run as its owner, or choose another with --data", err)
	}
	deadline := time.Now().Add(lockPatience)
	err = await(ctx, func() (bool, error) {
		locked, err := tryLock(file)
		if locked || err != nil || time.Now().Before(deadline) {
			return locked, err
		}
		holder, _ := os.ReadFile(file.Name()) // the refusal stands without a pid
		pid, _ := strconv.Atoi(strings.TrimSpace(string(holder)))
		return false, &InUseError{DataDir: dir, PID: pid}
	})
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = fmt.Fprintln(file, os.Getpid())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &folderLock{file}, nil
}

// release leaves the file in place: were it removed, two hubs could each lock a file of that name.
func (l *folderLock) release() error { return l.file.Close() }

func tryLock(file *os.File) (bool, error) {
	switch err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return true, nil
}

// openOwnFile opens or creates a private file. Root gives it to its folder's owner, so that one run under sudo does
// not lock that user out.
func openOwnFile(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, flag|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil || !isRoot() {
		return file, err
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err == nil {
		owner := ownerOf(folder)
		err = file.Chown(owner.uid, owner.gid)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
