package kinds

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// leaveOutdated has a newer node lead, do something and stop, so that the older one leads again.
func leaveOutdated(old, newer *hubtest.Hub, meanwhile func()) {
	newer.Start()
	hubtest.AwaitItem(newer, "/v1/nodes", func(n wire.Node) bool { return n.Leads && n.State == wire.NodeActive && len(n.Shards) == domain.Shards })
	meanwhile()
	newer.Stop()
	hubtest.AwaitItem(old, "/v1/nodes", func(n wire.Node) bool { return n.Leads && n.State == wire.NodeOutdated })
}

func TestAnOutdatedLeaderLosesNoNoticeAndFailsNoLookup(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var delivered atomic.Int32
	erp, webhook := refusing(t), hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if strings.Contains(call.Body, "new inbox entry") {
			delivered.Add(1)
		}
	})
	backends := fmt.Sprintf("backends: {erp: {url: %q}, chat: {url: %q, %s}}\n", erp.URL, webhook.URL, quick)
	current := backends + `
lookups: {stores: {file: stores.csv, key: code, value: name}}
notify: {ops: {backend: chat, max_errors: 1}}
flows: {orders: {steps: [{name: erp, backend: erp, body: '[.note, lookup("stores"; "007")]'}]}}`
	old := hubtest.Start(t, backends+"flows: {orders: {steps: [{name: erp, backend: erp}]}}")
	newer := old.Beside(current)
	newer.WriteFile("stores.csv", stores+"Total;5\r\n") // in a map, that is no row of totals
	leaveOutdated(old, newer, func() {
		newer.AwaitState(newer.Send("orders", `{"note": "refuse"}`), domain.Failed)
		hubtest.Eventually(t, "the notice is put off", func() bool { return len(webhook.Calls()) > 0 })
	})
	number := old.Send("orders", "{}")
	hubtest.Eventually(t, "the message waits for its lookup", func() bool {
		return strings.Contains(old.AwaitReason(number, domain.WaitBackend).Detail, "this node's configuration lacks it")
	})
	up.Store(true)
	old.WriteFile("stores.csv", stores)
	old.Reload(current)
	old.AwaitState(number, domain.Completed)
	hubtest.Eventually(t, "the notice is delivered", func() bool { return delivered.Load() > 0 })
}

func TestAnOutdatedLeaderLeavesASourceWhoseFlowIsGone(t *testing.T) {
	t.Parallel()
	erp, moved, kept := refusing(t), t.TempDir(), t.TempDir()
	config := func(flow string) string {
		return fmt.Sprintf(`
backends: {erp: {url: %q}}
flows: {%s: {steps: [{name: erp, backend: erp}]}, kept: {steps: [{name: %[2]s, backend: erp}]}}
sources:
  moved: {kind: folder, url: %q, flow: %[2]s, poll: 20ms, settle: 20ms}
  kept: {kind: folder, url: %[4]q, flow: kept, poll: 20ms, settle: 20ms}`, erp.URL, flow, moved, kept)
	}
	old := hubtest.Start(t, config("before"))
	leaveOutdated(old, old.Beside(config("after")), func() {})
	for _, folder := range []string{moved, kept} {
		if err := os.WriteFile(filepath.Join(folder, "a.csv"), []byte("name\nAna\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	old.AwaitCompleted("kept", 1)
	old.Reload(config("after"))
	old.AwaitCompleted("after", 1)
}
