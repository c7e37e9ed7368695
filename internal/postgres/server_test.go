package postgres

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestDataOutlastsARestartInAnAwkwardFolder(t *testing.T) {
	t.Parallel()
	closed := t.TempDir()
	check(t, os.Chmod(closed, 0o700))
	dir := filepath.Join(closed, `it's "my" $HOME, ação 100%`, strings.Repeat("deep", 40), "data")

	server := start(t, Options{DataDir: dir})
	for setting, want := range map[string]string{"fsync": "on", "max_wal_size": "4GB", "listen_addresses": "", "server_encoding": "UTF8"} {
		expect(t, server.URL(), "SHOW "+setting, want)
	}
	expect(t, server.URL(), "SELECT pg_size_bytes(current_setting('shared_buffers')) >> 20", strconv.Itoa(sharedBuffersMB(memoryBytes())))
	// A reload reads the configuration by its absolute path.
	expect(t, server.URL(), "SELECT count(*) > 0 AND bool_and(error IS NULL) FROM pg_file_settings WHERE name = 'datestyle'", "t")
	for _, private := range []string{closed, dir, string(server.socket)} {
		info, err := os.Stat(private)
		check(t, err)
		if info.Mode().Perm() != 0o700 {
			t.Errorf("%s has mode %v", private, info.Mode())
		}
	}
	storeNote(t, server.URL())
	check(t, server.Stop(t.Context()))
	for _, gone := range []string{string(server.socket), server.cluster.file(pidFileName)} {
		if _, err := os.Stat(gone); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s is left: %v", gone, err)
		}
	}

	// Every later release must find the data under these names.
	_, err := os.Stat(filepath.Join(dir, "postgres", "PG_VERSION"))
	check(t, err)
	url := start(t, small(dir)).URL()
	expect(t, url, "SELECT current_user || ' ' || current_database()", "millrace postgres")
	expectNote(t, url)
}

func TestSecondHubIsRefusedAndCtrlCSparesTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := spawnHub(t, dir)
	url := first.awaitURL(t)
	pid := clusterIn(dir).postmaster().pid
	check(t, syscall.Kill(-first.Process.Pid, syscall.SIGINT)) // a terminal signals the whole group

	refused(t, small(dir), dir, "pid "+strconv.Itoa(first.Process.Pid), "--data")

	expect(t, url, "SELECT 1", "1")
	if now := clusterIn(dir).postmaster().pid; now != pid {
		t.Errorf("the postmaster was %d and is %d", pid, now)
	}
	first.input.Close()
	check(t, first.Wait())
	if _, err := ask(url, "SELECT 1"); err == nil {
		t.Error("the server outlived its hub's orderly stop")
	}
}

func TestStartAfterAKilledHub(t *testing.T) {
	t.Parallel()
	killServer := func(t *testing.T, c cluster) {
		check(t, c.postmaster().signal(syscall.SIGKILL))
	}
	for name, test := range map[string]struct {
		damage  func(*testing.T, cluster)
		adopted bool
	}{
		"server survives": {func(*testing.T, cluster) {}, true},
		"server killed":   {killServer, false},
		"socket cleaned away": {func(t *testing.T, c cluster) {
			check(t, os.RemoveAll(string(c.postmaster().socket)))
		}, false},
		"pid reused": {func(t *testing.T, c cluster) {
			killServer(t, c)
			owner, err := chooseAccount(c)
			check(t, err)
			stranger := owner.command(t.Context(), "sleep", "600")
			check(t, stranger.Start())
			t.Cleanup(func() {
				_ = stranger.Wait() // the test's context has killed it
				if signal := stranger.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGKILL {
					t.Errorf("a stranger got %v", signal)
				}
			})
			text, err := os.ReadFile(c.file(pidFileName))
			check(t, err)
			_, rest, _ := strings.Cut(string(text), "\n")
			writeFile(t, c.file(pidFileName), strconv.Itoa(stranger.Process.Pid)+"\n"+rest, 0o600)
		}, false},
		"pid file empty": {func(t *testing.T, c cluster) {
			killServer(t, c)
			c.postmaster().socket.remove()
			check(t, os.Truncate(c.file(pidFileName), 0))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			first := spawnHub(t, dir)
			storeNote(t, first.awaitURL(t))
			before := clusterIn(dir).postmaster()
			first.kill(t)
			test.damage(t, clusterIn(dir))

			server := start(t, small(dir))
			expectNote(t, server.URL())
			if adopted := server.cluster.postmaster().pid == before.pid; adopted != test.adopted {
				t.Errorf("adopted is %v", adopted)
			}
			check(t, server.Stop(t.Context()))
			if _, err := os.Stat(string(before.socket)); err == nil || server.socket.answers() {
				t.Error("a server or its socket is left")
			}
		})
	}
}

func TestKilledServerComesBackAtTheSameURL(t *testing.T) {
	t.Parallel()
	server := start(t, small(t.TempDir()))
	storeNote(t, server.URL())
	before := server.cluster.postmaster()
	check(t, before.signal(syscall.SIGKILL))
	eventually(t, "a new postmaster is ready", func() bool {
		now := server.cluster.postmaster()
		return now.ready && now.pid != before.pid
	})
	expectNote(t, server.URL())
}

func TestStopOutOfTimeLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := start(t, small(dir))
	storeNote(t, server.URL())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, server.Stop(ended))
	expectNote(t, start(t, small(dir)).URL())
}

func TestStartAfterInterruptedInitdb(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := spawnHub(t, dir)
	eventually(t, "initdb has begun", func() bool {
		begun, _ := filepath.Glob(filepath.Join(dir, "*", "PG_VERSION"))
		return len(begun) > 0
	})
	first.kill(t)
	storeNote(t, start(t, small(dir)).URL())
}

func TestUnknownFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	precious := clusterIn(dir).file("base/1")
	writeFile(t, precious, "rows", 0o600)
	refused(t, small(dir), "no PG_VERSION")
	_, err := os.Stat(precious)
	check(t, err)
}

func TestFailedStartQuotesTheLogAndFreesTheFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	refused(t, Options{DataDir: dir, MaxConnections: -1}, "max_connections", logName)
	start(t, small(dir))
}

func TestSharedBuffersFollowMemory(t *testing.T) {
	for memory, want := range map[uint64]int{0: 32, 512 << 20: 128, 4 << 30: 1024, 64 << 30: 1024} {
		if got := sharedBuffersMB(memory); got != want {
			t.Errorf("%d bytes of memory: %d MB, want %d", memory, got, want)
		}
	}
}
