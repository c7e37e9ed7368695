package hubtest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"millrace/internal/pgtest"
)

// Hub is a `millrace serve` process, which is killed when its test ends.
type Hub struct {
	// These may be changed between [New] and [Hub.Start].
	Database string   // a URL; empty passes no --database
	Args     []string // added to the command line
	Env      []string // added to the environment
	Token    string   // sent with every request

	Folder     string // holds the configuration, and is the working directory
	ConfigFile string

	t       testing.TB
	output  output
	process *exec.Cmd
	exited  chan struct{}

	mu  sync.Mutex
	url string
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

// Output is all that the hub has printed, across restarts.
func (h *Hub) Output() string {
	h.output.mu.Lock()
	defer h.output.mu.Unlock()
	return h.output.text.String()
}

// Start runs a hub with a configuration on a new database, and returns once it is ready.
func Start(t testing.TB, config string) *Hub {
	t.Helper()
	h := New(t, config)
	h.Start()
	return h
}

// New prepares a hub on a new database, without starting it.
func New(t testing.TB, config string) *Hub {
	t.Helper()
	return newHub(t, config, pgtest.Database(t))
}

func newHub(t testing.TB, config, database string) *Hub {
	t.Helper()
	h := &Hub{t: t, Database: database, Folder: t.TempDir()}
	h.ConfigFile = filepath.Join(h.Folder, "millrace.yaml")
	h.WriteFile("millrace.yaml", config)
	t.Cleanup(func() {
		h.Kill()
		if text := h.Output(); strings.Contains(text, "DATA RACE") || strings.Contains(text, "panic: ") {
			t.Errorf("the hub raced or panicked")
		}
		if t.Failed() {
			t.Logf("the hub printed:\n%s", h.Output())
		}
	})
	return h
}

// WriteFile writes a file in the hub's folder.
func (h *Hub) WriteFile(name, content string) {
	h.t.Helper()
	if err := os.WriteFile(filepath.Join(h.Folder, name), []byte(content), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

var readyLine = regexp.MustCompile(`Millrace is ready at (\S+)\n`)

// Start runs the hub, the first time or again, on a new port. It returns once the hub is ready.
func (h *Hub) Start() {
	h.t.Helper()
	h.Launch()()
}

// Launch runs the hub, and returns a function that waits until it is ready.
func (h *Hub) Launch() (awaitReady func()) {
	h.t.Helper()
	args := []string{"serve", "--config", h.ConfigFile, "--listen", "127.0.0.1:0"}
	if h.Database != "" {
		args = append(args, "--database", h.Database)
	}
	printed := len(h.Output())
	process, exited := Command(h.t, append(args, h.Args...)...), make(chan struct{})
	process.Dir, process.Env = h.Folder, append(process.Env, h.Env...)
	process.Stdout, process.Stderr = &h.output, &h.output
	if err := process.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.process, h.exited = process, exited
	go func() {
		_ = process.Wait() // the exit code is read from ProcessState
		close(exited)
	}()
	return func() {
		h.t.Helper()
		Eventually(h.t, "the hub is ready", func() bool {
			if match := readyLine.FindStringSubmatch(h.Output()[printed:]); match != nil {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.url = match[1]
				return true
			}
			select {
			case <-exited:
				h.t.Fatalf("the hub ended before it was ready: %s", process.ProcessState)
			default:
			}
			return false
		})
	}
}

// URL is where the hub last listened.
func (h *Hub) URL() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.url
}

// PID is the running hub's process id.
func (h *Hub) PID() int { return h.process.Process.Pid }

// Signal sends the hub a signal.
func (h *Hub) Signal(signal syscall.Signal) {
	h.t.Helper()
	if err := h.process.Process.Signal(signal); err != nil {
		h.t.Fatal(err)
	}
}

// Wait returns the hub's exit code once it has ended.
func (h *Hub) Wait() int {
	<-h.exited
	return h.process.ProcessState.ExitCode()
}

// Kill ends the hub with SIGKILL, if it is running.
func (h *Hub) Kill() {
	if h.process != nil {
		_ = h.process.Process.Kill() // it may have ended already
		h.Wait()
	}
}

// Stop ends the hub with SIGTERM, and fails the test unless it exits 0.
func (h *Hub) Stop() {
	h.t.Helper()
	h.Signal(syscall.SIGTERM)
	if code := h.Wait(); code != 0 {
		h.t.Fatalf("the hub exited %d on SIGTERM", code)
	}
}

// Reload replaces the configuration and sends SIGHUP. It reports whether the hub took it.
func (h *Hub) Reload(config string) (taken bool) {
	h.t.Helper()
	printed := len(h.Output())
	h.WriteFile("millrace.yaml", config)
	h.Signal(syscall.SIGHUP)
	Eventually(h.t, "the hub answers the reload", func() bool {
		text := h.Output()[printed:]
		taken = strings.Contains(text, "configuration reloaded")
		return taken || strings.Contains(text, "configuration is refused")
	})
	return taken
}
