package chaos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/internal/postgres"
)

// Only processes die here, never the machine, so fsync would add nothing but time.
const serverSettings = `
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 300
shared_buffers = 256MB
fsync = off
wal_keep_size = 1GB
max_wal_size = 512MB
wal_retrieve_retry_interval = 100ms
`

// The signals for PostgreSQL's two abrupt ways to shut down.
const (
	fast      = syscall.SIGINT
	immediate = syscall.SIGQUIT
)

// database is a primary and its synchronous standby, which change places at each failover.
type database struct {
	*run
	programs postgres.Programs
	password string
	servers  [2]*server
	primary  int
}

type server struct {
	folder, address string
	log             *os.File
	process         *exec.Cmd
}

func startDatabase(r *run) *database {
	programs, err := postgres.Installed(r.ctx)
	if err != nil && os.Getenv("CI") == "" {
		r.t.Skip(err)
	}
	r.must(err)
	r.must(programs.Own(r.folder))
	d := &database{run: r, programs: programs, password: rand.Text()}
	for i := range d.servers {
		name := fmt.Sprint("postgres", i)
		s := &server{folder: filepath.Join(r.folder, name), address: quietAddress(), log: r.logFile(name)}
		d.servers[i] = s
		r.t.Cleanup(func() { s.stop(immediate) })
	}
	first, passwordFile := d.servers[0], filepath.Join(r.folder, "password")
	r.must(os.WriteFile(passwordFile, []byte(d.password), 0o600))
	r.must(programs.Own(passwordFile))
	r.must(d.execute("initdb", "-D", first.folder, "--username=millrace", "--auth=password", "--pwfile="+passwordFile, "--encoding=UTF8", "--locale=C", "--no-sync"))
	r.must(os.WriteFile(filepath.Join(first.folder, "postgresql.conf"), []byte(serverSettings), 0o600))
	r.must(d.start(first))
	r.must(d.buildStandby())
	return d
}

func (d *database) url(addresses ...string) string {
	return fmt.Sprintf("postgres://millrace:%s@%s/postgres?sslmode=disable", d.password, strings.Join(addresses, ","))
}

func (d *database) execute(program string, args ...string) error {
	if output, err := d.programs.Command(d.ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w: %s", program, err, output)
	}
	return nil
}

func (d *database) start(s *server) error {
	_, port, _ := net.SplitHostPort(s.address)
	process := d.programs.Command(context.Background(), "postgres", "-D", s.folder, "-p", port)
	process.Stdout, process.Stderr = s.log, s.log
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	return d.insist(s, `SELECT`)
}

func (s *server) stop(mode syscall.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(mode) // it may have ended already
		_ = s.process.Wait()
		s.process = nil
	}
}

// insist runs each statement until it succeeds and, if it is a query, gives a row.
func (d *database) insist(s *server, statements ...string) error {
	ctx, cancel := context.WithTimeout(d.ctx, *patience)
	defer cancel()
	for _, sql := range statements {
		for err := d.try(ctx, s, sql); err != nil; err = d.try(ctx, s, sql) {
			if !sleep(ctx, 100*time.Millisecond) {
				return fmt.Errorf("%s at %s: %w", sql, s.folder, err)
			}
		}
	}
	return nil
}

func (d *database) try(ctx context.Context, s *server, sql string) error {
	conn, err := pgx.Connect(ctx, d.url(s.address))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	tag, err := conn.Exec(ctx, sql)
	if err == nil && tag.Select() && tag.RowsAffected() == 0 {
		return pgx.ErrNoRows
	}
	return err
}

// buildStandby copies the primary, which has gone on alone meanwhile, and makes commits wait for the copy.
func (d *database) buildStandby() error {
	primary, standby := d.servers[d.primary], d.servers[1-d.primary]
	if err := os.RemoveAll(standby.folder); err != nil {
		return err
	}
	if err := d.execute("pg_basebackup", "-D", standby.folder, "-d", d.url(primary.address), "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"); err != nil {
		return err
	}
	if err := d.start(standby); err != nil {
		return err
	}
	if err := d.insist(primary, `SELECT FROM pg_stat_replication WHERE state = 'streaming'`, `ALTER SYSTEM SET synchronous_standby_names = '*'`, `SELECT pg_reload_conf()`); err != nil {
		return err
	}
	return d.awaitStandby()
}

// awaitStandby returns once the standby has every commit, so that it may be promoted.
func (d *database) awaitStandby() error {
	return d.insist(d.servers[d.primary], `SELECT FROM pg_stat_replication WHERE sync_state = 'sync'`, `SELECT pg_logical_emit_message(true, 'chaos', '')`)
}

// restart takes a server down for a while. Without the standby, commits hang.
func (d *database) restart(s *server, mode syscall.Signal, down time.Duration) error {
	s.stop(mode)
	sleep(d.ctx, down)
	return errors.Join(d.start(s), d.awaitStandby())
}

// failOver kills the primary, promotes the standby, and builds a new one. A primary that vanishes closes no connection.
func (d *database) failOver(vanish bool, down time.Duration) error {
	old := d.primary
	if vanish {
		for _, n := range d.nodes {
			n.links[old].hold()
			defer n.links[old].release()
			n.links[old].orphan()
		}
	}
	d.servers[old].stop(immediate)
	sleep(d.ctx, down)
	d.primary = 1 - old
	err := d.insist(d.servers[d.primary], `ALTER SYSTEM SET synchronous_standby_names = ''`, `SELECT pg_reload_conf()`, `SELECT WHERE NOT pg_is_in_recovery() OR pg_promote()`)
	if err != nil {
		return err
	}
	return d.buildStandby()
}
