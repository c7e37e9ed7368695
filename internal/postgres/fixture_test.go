package postgres

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const hubArgument = "-postgres.hub"

var discard = slog.New(slog.DiscardHandler)

// TestMain doubles as a hub that tests can kill: it serves the folder it is given until its input closes.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != hubArgument {
		os.Exit(m.Run())
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	server, err := Start(context.Background(), small(os.Args[2]))
	if err == nil {
		fmt.Println(server.URL())
		_, _ = io.Copy(io.Discard, os.Stdin)
		err = server.Stop(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type hub struct {
	*exec.Cmd
	input  io.Closer
	output io.Reader
}

func spawnHub(t *testing.T, dir string) *hub {
	t.Helper()
	h := &hub{Cmd: exec.Command(os.Args[0], hubArgument, dir)}
	h.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	h.Stderr = os.Stderr
	var err error
	h.input, err = h.StdinPipe()
	check(t, err)
	h.output, err = h.StdoutPipe()
	check(t, err)
	check(t, h.Start())
	t.Cleanup(func() {
		h.input.Close()
		_ = h.Wait() // it may have been killed
	})
	return h
}

func (h *hub) awaitURL(t *testing.T) (url string) {
	t.Helper()
	_, err := fmt.Fscanln(h.output, &url)
	check(t, err)
	return url
}

func (h *hub) kill(t *testing.T) {
	t.Helper()
	check(t, h.Process.Kill())
	_ = h.Wait() // it reports the kill
}

func small(dir string) Options { return Options{DataDir: dir, SharedBuffersMB: 16} }

func start(t *testing.T, options Options) *Server {
	t.Helper()
	server, err := Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, server.Stop(context.Background())) })
	return server
}

// refused checks that Start fails, and that its error says all of these things.
func refused(t *testing.T, options Options, says ...string) {
	t.Helper()
	server, err := Start(t.Context(), options)
	if err == nil {
		check(t, server.Stop(t.Context()))
		t.Fatal("the server started")
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
}

func ask(url, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[0].Rows) == 0 {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

func expect(t *testing.T, url, sql, want string) {
	t.Helper()
	if got, err := ask(url, sql); err != nil || got != want {
		t.Fatalf("%s: got %q, %v; want %q", sql, got, err, want)
	}
}

func storeNote(t *testing.T, url string) {
	t.Helper()
	expect(t, url, "CREATE TABLE notes AS SELECT 'kept' AS body", "")
}

func expectNote(t *testing.T, url string) {
	t.Helper()
	expect(t, url, "SELECT body FROM notes", "kept")
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if await(ctx, func() (bool, error) { return done(), nil }) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clusterIn(dir string) cluster { return cluster(filepath.Join(dir, clusterName)) }

func writeFile(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A fork in a parallel test would keep the file open for writing, and so stop it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(path, []byte(text), mode))
}

// openFolder is a temporary folder that, unlike t.TempDir, every user can enter.
func openFolder(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "millrace-test-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}
