package nodes

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// hangingOnce answers its first call with a status once released is closed, and all others at once.
func hangingOnce(t *testing.T, released <-chan struct{}, status int) *hubtest.Backend {
	var calls atomic.Int32
	return hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		if calls.Add(1) > 1 {
			hubtest.Reply(w, http.StatusOK, "{}")
			return
		}
		select {
		case <-released:
		case <-r.Context().Done():
		}
		hubtest.Reply(w, status, "{}")
	})
}

func TestAStoppingNodeHandsOverEachShardWhenItsCallsEnd(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	erp := hangingOnce(t, released, http.StatusOK)
	nodes := hubtest.StartNodes(t, ordersTo(erp, "", ""), 2)
	leaving, heir := nodes[0], nodes[1]
	customer := customerAt(leaving)
	heir.SendAll("orders", order(customer, 1), order(customer, 2))
	erp.AwaitCalls(1)
	leaving.Signal(syscall.SIGTERM)
	hubtest.AwaitItem(heir, "/v1/nodes", func(n wire.Node) bool { return n.Leads && n.PID == heir.PID() && len(n.Shards) == domain.Shards-1 })
	leaving.Send("orders", order(customer, 3))
	if ready := leaving.Do(http.MethodGet, "/readyz", ""); ready.Status != http.StatusServiceUnavailable || len(erp.Calls()) != 1 {
		t.Errorf("a stopping node's readiness is %d, after %d calls", ready.Status, len(erp.Calls()))
	}
	close(released)
	heir.AwaitCompleted("orders", 3)
	if code := leaving.Wait(); code != 0 {
		t.Errorf("the node exited %d", code)
	}
	wantEachOnceInOrder(t, erp, 1, 3)
	wantVerified(t, heir)
}

func TestAKilledNodesCallsAreRepeatedAndNoOthers(t *testing.T) {
	t.Parallel()
	erp := hangingOnce(t, nil, 0)
	nodes := hubtest.StartNodes(t, ordersTo(erp, "", ""), 2)
	killed, heir := nodes[0], nodes[1]
	lost, own := customerAt(killed), customerAt(heir)
	cut := heir.SendAll("orders", order(lost, 1), order(lost, 2))
	erp.AwaitCalls(1)
	killed.Kill()
	heir.AwaitState(heir.Send("orders", order(own, 1)), domain.Completed)
	heir.Act("/v1/flows/orders/groups/"+lost+"/pause", "") // it waits for the group's next node
	heir.Act("/v1/flows/orders/groups/"+lost+"/resume", "")
	heir.AwaitState(cut[1].Number, domain.Completed)
	if calls := erp.Calls(); len(calls) != 4 || calls[2].Key() != calls[0].Key() || calls[2].Body != calls[0].Body {
		t.Errorf("the backend got %v, want the first call again in third place", calls)
	}
	heir.AwaitCompleted("orders", 3)
	wantVerified(t, heir)
}

func TestAFrozenNodeChangesNoOutcomeWhenItThaws(t *testing.T) {
	t.Parallel()
	thawed := make(chan struct{})
	erp := hangingOnce(t, thawed, http.StatusUnprocessableEntity)
	nodes := hubtest.StartNodes(t, ordersTo(erp, "", ""), 2)
	frozen, heir := nodes[0], nodes[1]
	customer := customerAt(frozen)
	sent := frozen.SendAll("orders", order(customer, 1), order(customer, 2))
	erp.AwaitCalls(1)
	frozen.Signal(syscall.SIGSTOP)
	heir.AwaitState(sent[1].Number, domain.Completed)
	before := heir.Message(sent[0].Number)

	close(thawed)
	frozen.Signal(syscall.SIGCONT)
	hubtest.Eventually(t, "the thawed node is back", func() bool {
		return strings.Contains(frozen.Output(), "joins it again") && frozen.Do(http.MethodGet, "/readyz", "").Status == http.StatusOK
	})
	hubtest.AwaitBalance(nodes...)
	frozen.AwaitState(frozen.Send("orders", order(customer, 3)), domain.Completed)
	if after := frozen.Message(sent[0].Number); after.State != domain.Completed || len(after.Events) != len(before.Events) {
		t.Errorf("the message was %+v, and is now %+v", before, after)
	}
	if got := erp.Calls(); len(got) != 4 || got[0].Key() != got[1].Key() {
		t.Errorf("the backend got %v, want the first call twice and then the others", got)
	}
	wantVerified(t, heir)
}

func TestARollingRestartWithANewConfigurationRefusesNothing(t *testing.T) {
	t.Parallel()
	const customers = 10
	erp, audit := hubtest.NewBackend(t, nil), hubtest.NewBackend(t, nil)
	before := ordersTo(erp, "", "order: {by: .n, mode: sequence}")
	after := strings.NewReplacer("backends:", "backends:\n  audit: {url: "+audit.URL+"}", "}}]", "}}, {name: audit, backend: audit}]").Replace(before)
	nodes := hubtest.StartNodes(t, before, 3)
	var sent atomic.Int32
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for turn := 0; ; turn++ {
			select {
			case <-done:
				return
			default:
			}
			body := strings.Join(orders(customers, int(sent.Load())+1), "\n")
			answer, err := nodes[turn%3].Try(http.MethodPost, "/v1/flows/orders/messages", body, "Content-Type", "application/x-ndjson")
			if err == nil && answer.Status != http.StatusAccepted {
				t.Errorf("a node answered %d %s", answer.Status, answer.Body)
				return
			} else if err == nil {
				sent.Add(1)
			}
		}
	}()
	for i, node := range nodes {
		node.Stop()
		node.WriteFile("millrace.yaml", after)
		node.Start()
		hubtest.AwaitItem(node, "/v1/nodes", func(n wire.Node) bool { return n.PID == node.PID() && len(n.Shards) >= domain.Shards/(i+1) })
		if i == 0 {
			hubtest.AwaitItem(node, "/v1/nodes", func(n wire.Node) bool { return n.State == wire.NodeOutdated })
		}
	}
	close(done)
	<-ended
	hubtest.AwaitBalance(nodes...)
	nodes[0].AwaitCompleted("orders", int64(sent.Load())*customers)
	wantEachOnceInOrder(t, erp, customers, int(sent.Load()))
	if last := order("c0", int(sent.Load())); !slices.ContainsFunc(audit.Calls(), func(call hubtest.Call) bool { return call.Body == last }) {
		t.Errorf("the new step never got %s", last)
	}
	wantVerified(t, nodes[0])
}

func TestAnOutdatedNodeThatIsLeftAloneDoesWhatItCan(t *testing.T) {
	t.Parallel()
	erp, audit := hubtest.NewBackend(t, nil), hubtest.NewBackend(t, nil)
	before := ordersTo(erp, "", "")
	after := strings.NewReplacer("backends:", "backends:\n  audit: {url: "+audit.URL+"}", "flows:", "flows:\n  notes: {steps: [{name: audit, backend: audit}]}").Replace(before)
	nodes := hubtest.StartNodes(t, before, 2)
	newer, outdated := nodes[0], nodes[1]
	if !newer.Reload(after) {
		t.Fatal("the reload was refused")
	}
	newer.Stop()
	hubtest.AwaitBalance(outdated)
	note := outdated.Send("notes", "{}")
	outdated.AwaitState(outdated.Send("orders", order("c0", 1)), domain.Completed)
	if waiting := outdated.Message(note).WaitingFor; waiting == nil || !strings.Contains(waiting.Detail, "not in this node's configuration") {
		t.Errorf("a message for a backend that the node does not know waits for %+v", waiting)
	}
	if outdated.Reload(before) || !outdated.Reload(after) {
		t.Fatal("only the configuration that has the note's flow may be taken")
	}
	outdated.AwaitState(note, domain.Completed)
}
