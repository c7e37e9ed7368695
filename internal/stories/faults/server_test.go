//go:build linux

package faults

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/internal/hubtest"
)

// server is a PostgreSQL or PgBouncer of one test's own, on a socket in its folder.
type server struct {
	t       *testing.T
	folder  string
	account *syscall.Credential // neither runs as root
	env     []string
	process *exec.Cmd
}

const (
	initdb   = `initdb -D data -U millrace -E UTF8 --locale=C -A trust --no-sync `
	postgres = `exec postgres -D data -k "$PWD" -c listen_addresses= -c shared_buffers=16MB -c fsync=off`
)

func newServer(t *testing.T) *server {
	t.Helper()
	programs := filepath.Dir(installed(t, "/usr/lib/postgresql/*/bin/initdb", "postgresql"))
	folder, err := os.MkdirTemp("", "millrace-faults-") // t.TempDir is closed to other users, and too long for a socket
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(folder)) })
	s := &server{t: t, folder: folder, env: []string{"PATH=" + programs + ":/usr/sbin:/usr/bin:/bin"}}
	if os.Geteuid() == 0 {
		owner, err := user.Lookup("postgres")
		must(t, err)
		uid, err := strconv.Atoi(owner.Uid)
		must(t, err)
		gid, err := strconv.Atoi(owner.Gid)
		must(t, err)
		must(t, os.Chown(folder, uid, gid))
		s.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return s
}

func (s *server) command(args ...string) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = s.folder, s.env
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.account, Pdeathsig: syscall.SIGQUIT}
	return command
}

// start runs a command that becomes the server, and returns once that answers at a URL.
func (s *server) start(url string, args ...string) {
	s.t.Helper()
	output, err := os.Create(filepath.Join(s.folder, "output"))
	must(s.t, err)
	defer output.Close()
	s.process = s.command(args...)
	s.process.Stdout, s.process.Stderr = output, output
	must(s.t, s.process.Start())
	s.t.Cleanup(func() {
		_ = s.process.Process.Signal(syscall.SIGQUIT) // it may have ended already
		_ = s.process.Wait()
		if text, _ := os.ReadFile(output.Name()); s.t.Failed() {
			s.t.Logf("the server printed:\n%s", text[max(0, len(text)-3000):])
		}
	})
	hubtest.Eventually(s.t, "the server answers", func() bool {
		conn, err := pgx.Connect(s.t.Context(), url)
		return err == nil && conn.Close(s.t.Context()) == nil
	})
}

func (s *server) url() string { return "postgres://millrace@/postgres?host=" + s.folder }

func (s *server) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.folder, name)
	must(s.t, os.WriteFile(path+".new", []byte(content), 0o644))
	must(s.t, os.Rename(path+".new", path))
}

// execute runs statements, each in a transaction of its own.
func execute(t *testing.T, url string, statements ...string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	for _, statement := range statements {
		_, err := conn.Exec(t.Context(), statement)
		must(t, err)
	}
}

// await returns once a query gives true.
func await(t *testing.T, url, query string, args ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	hubtest.Eventually(t, query, func() (holds bool) {
		must(t, conn.QueryRow(t.Context(), query, args...).Scan(&holds))
		return holds
	})
}
