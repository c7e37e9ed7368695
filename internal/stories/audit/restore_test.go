package audit

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/postgres"
	"millrace/internal/wire"
)

// tool runs one of the programs that came with a server, as its superuser finds them.
func tool(t *testing.T, binaries, name string, args ...string) {
	t.Helper()
	if output, err := exec.Command(filepath.Join(binaries, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

func TestADumpRestoredIntoANewClusterCarriesOn(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	backend := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		switch {
		case mended.Load():
			hubtest.Reply(w, http.StatusOK, call.Body)
		case call.Path == "/ship" && strings.Contains(call.Body, "hang"):
			<-r.Context().Done()
		default:
			echo(w, r, call)
		}
	})
	s := &shop{t: t, backend: backend, Hub: hubtest.Start(t, fmt.Sprintf(`
backends:
  erp: {url: %q, timeout: 10m}
flows:
  orders:
    id: .n
    group: .customer
    order: {by: .n, mode: sequence, gap_timeout: 1h}
    steps:
      - {name: book, backend: erp, path: /book}
      - {name: ship, backend: erp, path: /ship}
`, backend.URL))}
	numbered := func(customer string, n int) string { return fmt.Sprintf(`{"customer":%q,"n":%d}`, customer, n) }
	sent := []string{numbered("done", 1), numbered("erased", 1), numbered("refuse", 1), numbered("refuse", 2), numbered("hang", 1), numbered("hang", 2), numbered("gap", 2)}
	receipts := s.SendAll("orders", sent...)
	s.AwaitCompleted("orders", 2)
	s.AwaitState(receipts[2].Number, domain.Failed)
	s.Act(hubtest.MessagePath(receipts[1].Number, "/erase"), "")
	backend.AwaitCalls(7)
	head := s.verifies()

	cluster, err := postgres.Start(t.Context(), postgres.Options{DataDir: filepath.Join(t.TempDir(), "new"), SharedBuffersMB: 16})
	must(t, err)
	t.Cleanup(func() {
		s.Kill()
		must(t, cluster.Stop(context.Background()))
	})
	old := s.Database
	s.Database = cluster.URL()
	binaries, dump := value[string](t, s.connect(), `SELECT setting FROM pg_config WHERE name = 'BINDIR'`), filepath.Join(s.Folder, "millrace.dump")
	tool(t, binaries, "pg_dump", "--schema", "millrace", "--format", "custom", "--file", dump, old) // in mid-call
	s.Kill()
	tool(t, binaries, "pg_restore", "--no-owner", "--exit-on-error", "--dbname", s.Database, dump)
	mended.Store(true)
	s.Start()

	for i, receipt := range s.SendAll("orders", sent...) {
		if receipt.Status != wire.Duplicate || receipt.Number != receipts[i].Number {
			t.Errorf("sending %s again gives %+v", sent[i], receipt)
		}
	}
	s.SendAll("orders", numbered("gap", 1), numbered("done", 2))
	s.Act(hubtest.MessagePath(receipts[2].Number, "/retry"), "")
	s.AwaitCompleted("orders", 9)

	got, keys := map[string][]string{}, map[string]bool{}
	for _, call := range backend.Calls() {
		customer := strings.Split(call.Body, `"`)[3]
		got[customer], keys[call.Key()] = append(got[customer], call.Path[1:]+call.Body[len(call.Body)-2:len(call.Body)-1]), true
	}
	both := []string{"book1", "ship1", "book2", "ship2"}
	for customer, want := range map[string][]string{
		"done": both, "gap": both, "erased": both[:2],
		"refuse": slices.Insert(slices.Clone(both), 0, "book1"), "hang": slices.Insert(slices.Clone(both), 1, "ship1"),
	} {
		if !slices.Equal(got[customer], want) {
			t.Errorf("the calls for %s are %v, want %v", customer, got[customer], want)
		}
	}
	if repeats := len(backend.Calls()) - len(keys); repeats != 1 {
		t.Errorf("%d calls repeat a key, want only the one that was cut off", repeats)
	}
	s.verifies("--expect", head)
}
