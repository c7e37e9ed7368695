package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// These names are stored: every later release must find its data under them.
const (
	clusterName  = "postgres"
	superuser    = "millrace"
	databaseName = "postgres"
)

const (
	// stagingPrefix names a cluster that initdb has not finished. It has never held data.
	stagingPrefix = ".millrace-initdb-"
	// noData is the major version of a cluster that does not exist yet.
	noData = 0
)

// cluster is the path of PostgreSQL's own folder, inside the data folder.
type cluster string

func (c cluster) file(name string) string { return filepath.Join(string(c), name) }

// major is the version of PostgreSQL that wrote the data.
func (c cluster) major() (int, error) {
	text, err := os.ReadFile(c.file("PG_VERSION"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if entries, _ := os.ReadDir(string(c)); len(entries) > 0 {
			return 0, fmt.Errorf("%s holds files but no PG_VERSION, and was left as it is: restore it from a backup, or choose another folder with --data", c)
		}
		return noData, nil
	case err != nil:
		return 0, fmt.Errorf("%w: run as the user who created the data, or choose another folder with --data", err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("%s holds no major version: restore it from a backup", c.file("PG_VERSION"))
	}
	return major, nil
}

// create runs initdb aside and renames the result, so that the cluster is either whole or absent.
func (c cluster) create(ctx context.Context, owner account, programs binaries) error {
	parent, err := os.Open(filepath.Dir(string(c)))
	if err != nil {
		return err
	}
	defer parent.Close()
	names, err := parent.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasPrefix(name, stagingPrefix) {
			os.RemoveAll(filepath.Join(parent.Name(), name)) // a killed hub's initdb may still be writing there
		}
	}

	staging, err := os.MkdirTemp(parent.Name(), stagingPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := initdb(ctx, staging, owner, programs); err != nil {
		return err
	}
	os.Remove(string(c)) // only an empty folder gives way
	if err := os.Rename(staging, string(c)); err != nil {
		return err
	}
	return parent.Sync()
}

func initdb(ctx context.Context, dir string, owner account, programs binaries) error {
	if err := owner.own(dir); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	// The C locale sorts the same under every version of the C library, so an upgrade cannot corrupt an index.
	cmd, err := owner.commandOn(ctx, folder, programs.initdb(),
		"--username="+superuser, "--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject")
	if err != nil {
		return err
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("run %s: %w: %s", programs.initdb(), err, bytes.TrimSpace(complaints.Bytes()))
	}
	return nil
}

// handTo restores the owner and mode that PostgreSQL demands, which a copy of the folder often loses.
func (c cluster) handTo(owner account) error {
	info, err := os.Stat(string(c))
	if err != nil {
		return err
	}
	if isRoot() && ownerOf(info).uid == 0 {
		root, err := os.OpenRoot(string(c))
		if err != nil {
			return err
		}
		defer root.Close()
		// The folder itself goes last, so that an interrupted walk is repeated.
		err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			return root.Lchown(name, owner.uid, owner.gid)
		})
		if err != nil {
			return err
		}
		if err := root.Chown(".", owner.uid, owner.gid); err != nil {
			return err
		}
	}
	return os.Chmod(string(c), 0o700)
}

// hold opens and locks the folder, for the postmaster to inherit. All its children share that lock, which thus lasts
// exactly as long as some process of the server. A pid cannot say as much: it may be a zombie's, or reused.
func (c cluster) hold(ctx context.Context) (*os.File, error) {
	folder, err := os.Open(string(c))
	if err != nil {
		return nil, err
	}
	if err := await(ctx, func() (bool, error) { return tryLock(folder) }); err != nil {
		folder.Close()
		return nil, err
	}
	return folder, nil
}

// inUse reports whether any process of a server that a hub launched is alive.
func (c cluster) inUse() (bool, error) {
	folder, err := os.Open(string(c))
	if err != nil {
		return false, err
	}
	defer folder.Close()
	free, err := tryLock(folder)
	if !free {
		return true, err
	}
	// Closing is not enough while a child that another goroutine has just forked shares the file.
	return false, syscall.Flock(int(folder.Fd()), syscall.LOCK_UN)
}
