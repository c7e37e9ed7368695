package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

type options struct {
	runs, groups, pad int
	scale             float64
	peers, binary     string
}

// lab is the scratch PostgreSQL and the binaries that every measurement uses.
type lab struct {
	options
	ctx    context.Context
	folder string
	port   int
	owner  *syscall.Credential // of the server, when this process is root
	short  []string            // the targets that were missed
}

func (l *lab) open() {
	l.folder = must(os.MkdirTemp("", "millrace-bench-"))
	check(os.Chmod(l.folder, 0o755))
	l.build(".", "./peerhub", "peerhub")
	if l.binary == "" {
		l.binary = l.build("../..", "./cmd/millrace", "millrace")
	}
	check(os.Mkdir(l.data(), 0o700))
	if os.Geteuid() == 0 {
		account := must(user.Lookup("postgres"))
		uid, gid := must(strconv.Atoi(account.Uid)), must(strconv.Atoi(account.Gid))
		l.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		check(os.Chown(l.data(), uid, gid))
	}
	check(l.postgres("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"))
	l.port = freePort()
	settings := fmt.Sprintf("-h 127.0.0.1 -p %d -k '' -c shared_buffers=1GB -c max_connections=200 -c max_wal_size=4GB", l.port)
	check(l.postgres("pg_ctl", "-o", settings, "-l", filepath.Join(l.data(), "log"), "-w", "start"))
}

func (l *lab) close() {
	if l.port != 0 {
		if err := l.postgres("pg_ctl", "-m", "immediate", "-w", "stop"); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
	}
	_ = os.RemoveAll(l.folder)
}

func (l *lab) data() string { return filepath.Join(l.folder, "pg") }

func (l *lab) build(module, pkg, name string) string {
	path := filepath.Join(l.folder, name)
	if output, err := exec.Command("go", "build", "-C", module, "-buildvcs=false", "-o", path, pkg).CombinedOutput(); err != nil {
		failf("build %s (run this from cmd/bench): %w\n%s", name, err, output)
	}
	return path
}

func (l *lab) postgres(program string, args ...string) error {
	binaries, err := exec.Command("pg_config", "--bindir").Output()
	if err != nil {
		return fmt.Errorf("find PostgreSQL with pg_config: %w", err)
	}
	command := exec.Command(filepath.Join(strings.TrimSpace(string(binaries)), program), append([]string{"-D", l.data()}, args...)...)
	command.Dir, command.Stderr, command.SysProcAttr = l.data(), os.Stderr, &syscall.SysProcAttr{Credential: l.owner}
	return command.Run()
}

// freePort finds a port that nothing listens on, so that load never goes to something which this run did not start.
func freePort() int {
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	defer probe.Close()
	return probe.Addr().(*net.TCPAddr).Port
}

func (l *lab) url(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", l.port, database)
}

// sql runs statements on a connection of their own.
func (l *lab) sql(database string, statements ...string) {
	conn := must(pgx.Connect(l.ctx, l.url(database)))
	defer conn.Close(l.ctx)
	for _, statement := range statements {
		must(conn.Exec(l.ctx, statement))
	}
}

// number runs a query that gives one.
func (l *lab) number(query string) (n float64) {
	conn := must(pgx.Connect(l.ctx, l.url("bench")))
	defer conn.Close(l.ctx)
	check(conn.QueryRow(l.ctx, query).Scan(&n))
	return n
}

func (l *lab) freshDatabase() {
	l.sql("postgres", "DROP DATABASE IF EXISTS bench WITH (FORCE)", "CREATE DATABASE bench", "CHECKPOINT")
}

func (l *lab) scaled(size int) int { return max(int(float64(size)*l.scale), 1) }

// await polls until a condition holds, and gives up after the limit.
func (l *lab) await(what string, limit time.Duration, holds func() bool) {
	for end := time.Now().Add(limit); !holds(); time.Sleep(10 * time.Millisecond) {
		if check(l.ctx.Err()); time.Now().After(end) {
			failf("gave up waiting until %s", what)
		}
	}
}

// report prints one figure.
func report(what, format string, args ...any) {
	fmt.Printf("%-62s %s\n", what, fmt.Sprintf(format, args...))
}

// target prints a figure that has a target, and remembers if it is missed.
func (l *lab) target(what string, met bool, target, format string, args ...any) {
	figure := fmt.Sprintf(format, args...)
	report(what, "%s (target: %s)", figure, target)
	if !met {
		l.short = append(l.short, fmt.Sprintf("%s %s, not %s", what, figure, target))
	}
}
