//go:build linux

package faults

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
)

// startOut runs a server whose clock is out by what its file "clock" says. Go reads
// the time without the C library, so it is the database that is put out against the nodes.
func startOut(t *testing.T, offset string) *server {
	library, s := installed(t, "/usr/lib/*/faketime/libfaketime.so.1", "libfaketime"), newServer(t)
	s.write("clock", offset)
	s.env = append(s.env, "FAKETIME_TIMESTAMP_FILE="+filepath.Join(s.folder, "clock"), "FAKETIME_NO_CACHE=1",
		"FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_DISABLE_SHM=1", "NO_FAKE_STAT=1")
	s.start(s.url(), "sh", "-ec", initdb+"; export LD_PRELOAD="+library+";"+postgres)
	s.putClock(offset)
	return s
}

// putClock returns once the server is out by an offset such as +5m.
func (s *server) putClock(offset string) {
	s.write("clock", offset)
	by, err := time.ParseDuration(offset)
	must(s.t, err)
	await(s.t, s.url(), `SELECT abs(extract(epoch FROM now() - $1::timestamptz)) < 100`, time.Now().Add(by))
}

func TestClocksThatAreFiveMinutesOutHurryAndHoldUpNothing(t *testing.T) {
	t.Parallel()
	for name, offset := range map[string]string{"the nodes are behind": "+5m", "the nodes are ahead": "-5m"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var refusedAt, retriedAt atomic.Pointer[time.Time]
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
				switch now := time.Now(); {
				case !strings.Contains(call.Body, "flaky"):
				case refusedAt.CompareAndSwap(nil, &now):
					w.WriteHeader(http.StatusInternalServerError)
				default:
					retriedAt.Store(&now)
				}
			})
			url := startOut(t, offset).url()
			flow := "deadline: 2m, order: {by: .n, mode: sequence, gap_timeout: 2s, on_gap: skip}"
			nodes := startOn(t, ordersTo(erp, "retry: {backoff: 3s}, rate: 100/s", flow), url, url)
			began := time.Now()
			nodes[0].Send("orders", order("flaky", 1))
			afterGap := nodes[0].Send("orders", order(customerAt(nodes[1]), 2))
			nodes[1].SendAll("orders", append(orders(20, 1), orders(20, 2)...)...)
			nodes[1].AwaitState(afterGap, domain.Completed)
			if took := time.Since(began); took < 2*time.Second {
				t.Errorf("a gap of two seconds was skipped after %s", took)
			}
			nodes[1].AwaitCompleted("orders", 42)
			if waited := retriedAt.Load().Sub(*refusedAt.Load()); waited < 2300*time.Millisecond { // jitter takes off up to a fifth
				t.Errorf("a backoff of three seconds took %s", waited)
			}
			wantNoTakeover(t, nodes[0], erp, 43)

			customer := customerAt(nodes[0])
			nodes[0].Kill()
			nodes[1].AwaitState(nodes[1].Send("orders", order(customer, 1)), domain.Completed)
		})
	}
}

func TestADatabaseClockThatJumpsCostsNoNodeItsShards(t *testing.T) {
	t.Parallel()
	erp, database := hubtest.NewBackend(t, nil), startOut(t, "+0m")
	nodes := startOn(t, ordersTo(erp, "rate: 100/s", "deadline: 2m"), database.url(), database.url())
	for n, offset := range []string{"+5m", "+0m"} {
		database.putClock(offset)
		await(t, database.url(), `SELECT bool_and(lease_until BETWEEN now() AND now() + interval '1 min') FROM millrace.nodes`)
		nodes[0].SendAll("orders", orders(20, n+1)...)
		nodes[1].AwaitCompleted("orders", int64(20*(n+1)))
	}
	wantNoTakeover(t, nodes[0], erp, 40)
}

// wantNoTakeover holds that no node was taken for dead, which is the one way for a group's calls to overlap.
func wantNoTakeover(t *testing.T, node *hubtest.Hub, erp *hubtest.Backend, calls int) {
	t.Helper()
	for _, taken := range node.EventsOf("shards.taken") {
		if strings.Contains(string(taken.Data), "crashed") {
			t.Errorf("a live node lost its shards: %s", taken.Data)
		}
	}
	if got := len(erp.Calls()); got != calls {
		t.Errorf("the backend got %d calls, want %d", got, calls)
	}
}
