package postgres

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

const pidFileName = "postmaster.pid"

// The lines of the pid file, as in PostgreSQL's pidfile.h but counted from zero.
const (
	pidLine    = 0
	socketLine = 4
	statusLine = 7
)

// postmaster is what the pid file says of the server's first process. The file fills up as the server starts, and
// stays behind when it is killed.
type postmaster struct {
	pid    int
	socket socketFolder
	ready  bool
}

// postmaster is zero when there is no pid file to read.
func (c cluster) postmaster() postmaster {
	text, _ := os.ReadFile(c.file(pidFileName))
	var lines [statusLine + 1]string
	copy(lines[:], strings.Split(string(text), "\n"))
	pid, _ := strconv.Atoi(lines[pidLine])
	return postmaster{pid: pid, socket: socketFolder(lines[socketLine]), ready: strings.TrimSpace(lines[statusLine]) == "ready"}
}

// signal must be called only while the cluster is in use: at other times the pid may be a stranger's.
func (p postmaster) signal(signal syscall.Signal) error {
	if p.pid <= 0 {
		return nil
	}
	if err := syscall.Kill(p.pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("signal process %d: %w", p.pid, err)
	}
	return nil
}

// clearAfterCrash removes the pid file of a dead server of ours, since PostgreSQL refuses to start if that file is
// empty or its pid has been reused. The caller holds the cluster. The file of a server that somebody started by hand,
// which holds no such lock, is left for PostgreSQL to judge.
func (c cluster) clearAfterCrash() error {
	path := c.file(pidFileName)
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	last := c.postmaster()
	if info.Size() > 0 && (!last.socket.ours() || last.socket.answers()) {
		return nil
	}
	last.socket.remove()
	return os.Remove(path)
}
