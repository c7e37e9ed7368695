// Package chaos runs three nodes on a replicated PostgreSQL under steady load and
// overlapping faults, and has a witness hold them to the hub's promises.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"millrace/internal/hubtest"
	"millrace/internal/witness"
)

var (
	seed     = flag.Uint64("seed", 1, "chooses the faults and the load; timing still differs between runs")
	faults   = flag.Int("faults", len(kinds), "how many faults to cause; each kind comes once before any comes again")
	messages = flag.Int("messages", 2000, "how many messages to send")
	gap      = flag.Duration("gap", time.Second, "the least time from the start of one fault to the next")
	keep     = flag.Bool("keep", false, "keep the databases and logs of a run that passes too")
	patience = flag.Duration("patience", 3*time.Minute, "how long the hub may make no progress")
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// run is one hub under test, with everything around it.
type run struct {
	t       *testing.T
	ctx     context.Context
	abort   context.CancelCauseFunc
	folder  string
	began   time.Time
	diary   *os.File
	history witness.History
	pace    pace

	database *database
	backends []*backend
	nodes    []*node
	revision int // of the configuration

	mu     sync.Mutex
	counts map[string]int
	stall  time.Duration
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	r := newRun(t)
	r.database = startDatabase(r)
	r.backends = startBackends(r)
	r.nodes = startNodes(r)

	r.began = time.Now()
	attending, dismiss := context.WithCancel(r.ctx)
	var attendants, work sync.WaitGroup
	for _, attend := range []func(context.Context){r.watchProgress, r.workInbox, r.cancelOrders, r.meddle, r.audit} {
		attendants.Go(func() { attend(attending) })
	}
	work.Go(r.causeFaults)
	work.Go(r.sendAll)
	work.Wait()
	r.await(func() bool { return r.history.Tally().Settled == *messages && r.atRest() })
	dismiss()
	attendants.Wait()

	if r.ctx.Err() == nil {
		r.readOutcomes()
		r.history.Close()
		r.stopAndVerify()
	}
	if err := context.Cause(r.ctx); err != nil {
		t.Error(err)
	}
	for _, breach := range r.history.Breaches() {
		t.Errorf("broken: %s: %s", breach.Promise, breach.Detail)
	}
	t.Log(r.summary())
}

func newRun(t *testing.T) *run {
	folder, err := os.MkdirTemp("", "millrace-chaos-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() || *keep {
			t.Logf("the databases, the logs and the list of faults are kept in %s", folder)
		} else {
			os.RemoveAll(folder)
		}
	})
	r := &run{t: t, folder: folder, counts: map[string]int{}}
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	r.ctx, r.abort = context.WithCancelCause(interrupted)
	r.diary = r.logFile("faults")
	return r
}

func (r *run) logFile(name string) *os.File {
	file, err := os.Create(r.folder + "/" + name + ".log")
	r.must(err)
	r.t.Cleanup(func() { file.Close() })
	return file
}

// must is for the test's own goroutine. The others call abort.
func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) note(format string, args ...any) {
	fmt.Fprintln(r.diary, time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (r *run) count(what string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[what]++
	return r.counts[what]
}

// random gives each actor a stream of its own.
func random(actor int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(actor))) }

// sleep reports whether ctx is still live afterwards.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// await reports whether a condition came to hold before the run was aborted.
func (r *run) await(holds func() bool) bool {
	for !holds() {
		if !sleep(r.ctx, 20*time.Millisecond) {
			return false
		}
	}
	return r.ctx.Err() == nil
}

// watchProgress measures the longest time in which messages waited and none was settled, and ends a run that is stuck.
func (r *run) watchProgress(ctx context.Context) {
	var last witness.Tally
	for moved, idle, noted := time.Now(), time.Now(), time.Now(); sleep(ctx, 50*time.Millisecond); {
		now := r.history.Tally()
		if now.Settled > last.Settled {
			moved = time.Now()
		}
		if now.Settled > last.Settled || now.Settled == now.Sent {
			idle = time.Now()
		}
		last, r.stall = now, max(r.stall, time.Since(idle))
		if time.Since(noted) > 5*time.Second {
			noted = time.Now()
			r.note("%+v", now)
		}
		if time.Since(moved) > *patience {
			r.abort(fmt.Errorf("no progress for %s; each node's log ends with its goroutines", *patience))
		}
	}
}

// quietAddress is a free one that stays so while its server is down, being below those that the kernel hands out.
func quietAddress() string {
	for {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+rand.IntN(14000))); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
}

func (r *run) summary() string {
	tally := r.history.Tally()
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d, %d faults, %s\n", *seed, r.pace.faults(), time.Since(r.began).Round(time.Second))
	for _, what := range slices.Sorted(maps.Keys(r.counts)) {
		fmt.Fprintf(&text, "%9d  %s\n", r.counts[what], what)
	}
	fmt.Fprintf(&text, "%9d  messages acknowledged, of %d sent\n", tally.Acknowledged, tally.Sent)
	fmt.Fprintf(&text, "%9d  calls: %d repeats under the same key, %d of them late; %d steps undone\n", tally.Calls, tally.Repeats, tally.Late, tally.Undone)
	fmt.Fprintf(&text, "%9s  the longest stall\n", r.stall.Round(100*time.Millisecond))
	fmt.Fprintf(&text, "%9d  broken promises", tally.Breaches)
	return text.String()
}
