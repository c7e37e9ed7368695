package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// inheritedFolder is how a child on Linux names the first file passed to it. The kernel follows this link without
// checking the folders above its target, and PostgreSQL takes it for an absolute path and keeps it as it is.
const inheritedFolder = "/proc/self/fd/3"

func canInheritFolders() bool {
	_, err := os.Stat("/proc/self/fd")
	return err == nil
}

// unprivilegedUsers are tried in order by root. initdb insists on a user with a name.
var unprivilegedUsers = []string{"postgres", "nobody"}

// account is the user that PostgreSQL runs as, which is never root.
type account struct{ uid, gid int }

func isRoot() bool { return os.Geteuid() == 0 }

func ownerOf(info fs.FileInfo) account {
	stat := info.Sys().(*syscall.Stat_t)
	return account{int(stat.Uid), int(stat.Gid)}
}

// chooseAccount keeps to the owner of existing data, so that installing PostgreSQL later changes nothing.
func chooseAccount(c cluster) (account, error) {
	if !isRoot() {
		return account{os.Geteuid(), os.Getegid()}, nil
	}
	if info, err := os.Stat(string(c)); err == nil && ownerOf(info).uid != 0 {
		return ownerOf(info), nil
	}
	return firstAccount(unprivilegedUsers)
}

func firstAccount(names []string) (account, error) {
	for _, name := range names {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(found.Uid)
		gid, gidErr := strconv.Atoi(found.Gid)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return account{int(uint32(uid)), int(uint32(gid))}, nil // macOS lists nobody as -2
		}
	}
	return account{}, errors.New("PostgreSQL cannot run as root, and there is no user postgres or nobody: add one (useradd --system postgres), or run as an ordinary user")
}

// own gives the account a file that this process made.
func (a account) own(path string) error {
	if !isRoot() {
		return nil
	}
	return os.Lchown(path, a.uid, a.gid)
}

// command runs in a session of its own, out of reach of the terminal's signals, and without the hub's environment,
// which holds secrets and perhaps PG* variables meant for another server.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if isRoot() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// commandOn runs a PostgreSQL program on a cluster's folder, which it inherits open. On Linux that lets the account
// work beneath a folder it may not enter, such as /root, with no privilege and no change of permissions.
func (a account) commandOn(ctx context.Context, folder *os.File, program string, args ...string) (*exec.Cmd, error) {
	path := folder.Name()
	if isRoot() {
		if canInheritFolders() {
			path = inheritedFolder
		} else if err := a.command(ctx, "test", "-x", path).Run(); err != nil {
			return nil, fmt.Errorf("PostgreSQL runs as user %d, who cannot enter %s (%w): run as an ordinary user, or give --data a folder that all may enter (mode 711), such as /var/lib/millrace", a.uid, filepath.Dir(path), err)
		}
	}
	cmd := a.command(ctx, program, append([]string{"-D", path}, args...)...)
	cmd.ExtraFiles = []*os.File{folder}
	return cmd, nil
}
