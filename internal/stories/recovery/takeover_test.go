package recovery

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

// standBy starts a second hub on the first one's database.
func standBy(t *testing.T, first *hubtest.Hub, config string) (second *hubtest.Hub, awaitTakeover func()) {
	t.Helper()
	second = hubtest.New(t, config)
	second.Database = first.Database
	awaitTakeover = second.Launch()
	hubtest.Eventually(t, "the second hub stands by", func() bool { return strings.Contains(second.Output(), "standing by") })
	return second, awaitTakeover
}

func TestAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*hubtest.Hub){"after a stop": (*hubtest.Hub).Stop, "after a crash": (*hubtest.Hub).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			erp := hubtest.NewBackend(t, nil)
			first := hubtest.Start(t, ordersTo(erp))
			second, awaitTakeover := standBy(t, first, ordersTo(erp))
			done, parked := first.Send("orders", `{"n":1}`), first.Send("orders", `{"n":3}`)
			first.AwaitState(done, domain.Completed)
			if strings.Contains(second.Output(), "is ready") {
				t.Fatal("both hubs are running")
			}
			end(first)
			awaitTakeover()
			if again := second.Send("orders", `{"n":1}`); again != done {
				t.Errorf("a resend is message %d, want %d", again, done)
			}
			second.Send("orders", `{"n":2}`)
			second.AwaitState(parked, domain.Completed)
			if calls := erp.Calls(); len(calls) != 3 || calls[1].Body != `{"n":2}` {
				t.Errorf("the backend got %v", calls)
			}
		})
	}
}

func TestAFrozenHubIsFencedWhenItThaws(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	thawed := make(chan struct{})
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		if calls.Add(1) > 1 {
			hubtest.Reply(w, http.StatusOK, "{}")
			return
		}
		select {
		case <-thawed:
		case <-r.Context().Done():
		}
		hubtest.Reply(w, http.StatusUnprocessableEntity, "{}")
	})
	first := hubtest.Start(t, ordersTo(erp))
	second, awaitTakeover := standBy(t, first, ordersTo(erp))
	sent := first.SendAll("orders", `{"n":1}`, `{"n":2}`)
	erp.AwaitCalls(1)
	first.Signal(syscall.SIGSTOP)
	awaitTakeover()
	second.AwaitState(sent[1].Number, domain.Completed)
	before := len(wholeLog(t, second))

	close(thawed)
	first.Signal(syscall.SIGCONT)
	if response := first.Post("orders", `{"n":3}`); response.Status != http.StatusServiceUnavailable {
		t.Errorf("the deposed hub answers %d %s", response.Status, response.Body)
	}
	hubtest.Eventually(t, "the first hub stands by", func() bool { return strings.Contains(first.Output(), "standing by") })
	if added := wholeLog(t, second)[before:]; len(added) > 0 || isReady(first) {
		t.Errorf("the deposed hub is ready, or added %+v", added)
	}
	if got := erp.Calls(); len(got) != 3 || got[0].Key() != got[1].Key() {
		t.Errorf("the backend got %v, want the first call twice and then the second", got)
	}

	second.Stop()
	hubtest.Eventually(t, "the first hub takes over again", func() bool { return isReady(first) })
	first.AwaitState(first.Send("orders", `{"n":3}`), domain.Completed)
}
