//go:build linux

package faults

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"syscall"
	"testing"

	"millrace/internal/hubtest"
)

// startOnSmallDisk runs a server whose tables are on a file system in memory, which only its own processes have mounted.
// Its write-ahead log is elsewhere: PostgreSQL stops when that is full, which is an outage like any other.
// Filler is an empty file there.
func startOnSmallDisk(t *testing.T) (s *server, filler string) {
	s = newServer(t)
	const mount = `mkdir -p data; mount -t tmpfs -o size=64m,mode=700 small data;`

	private := []string{"unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-ec"}
	if out, err := s.command(append(private, mount)...).CombinedOutput(); err != nil {
		lacking(t, fmt.Sprintf("user namespaces: %v: %s", err, out))
	}
	s.start(s.url(), append(private, mount+initdb+`--waldir "$PWD/wal"; touch data/filler;`+postgres)...)
	return s, fmt.Sprintf("/proc/%d/cwd/filler", s.process.Process.Pid)
}

func TestAFullDiskGives503AndLosesNothing(t *testing.T) {
	t.Parallel()
	database, filler := startOnSmallDisk(t)
	latch := hubtest.NewLatch()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		latch.Wait(r)
		hubtest.Reply(w, http.StatusOK, fmt.Sprintf(`{"receipt":%q}`, noise()))
	})
	nodes := startOn(t, ordersTo(erp, "timeout: 5m", ""), database.url(), database.url())
	nodes[0].SendAll("orders", append(orders(10, 1), orders(10, 2)...)...)
	erp.AwaitCalls(10)
	if err := os.WriteFile(filler, make([]byte, 64<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}

	var refused []string
	for n, node := range nodes {
		refused = append(refused, fmt.Sprintf(`{"customer":"large","n":%d,"note":%q}`, n, noise()))
		if answer := node.Post("orders", refused[n]); answer.Status != http.StatusServiceUnavailable || answer.Header.Get("Retry-After") == "" {
			t.Fatalf("on a full disk, a node answers %d %s", answer.Status, answer.Body)
		}
	}
	latch.Open() // the replies cannot be recorded either
	for _, node := range nodes {
		awaitStatus(t, node, http.MethodGet, "/readyz", "", http.StatusServiceUnavailable, http.StatusOK)
		hubtest.WantText(t, node.Output(), "No space left on device")
	}

	must(t, os.Truncate(filler, 0))
	for n, node := range nodes {
		sendThrough(t, node, refused[n])
	}
	awaitCompleted(t, nodes[0], 22)
	wantDelivered(t, nodes[1], erp, 22)
}

// noise needs new pages however well it is compressed.
func noise() string {
	raw := make([]byte, 64<<10)
	rand.Read(raw)
	return fmt.Sprintf("%x", raw)
}
