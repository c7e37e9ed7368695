package nodes

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestAnyNodeTakesMessagesForEveryGroup(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	nodes := hubtest.StartNodes(t, ordersTo(erp, "", "order: {by: .n, mode: sequence}"), 3)
	for i, n := range []int{3, 6, 1, 5, 2, 4} {
		nodes[i%3].SendAll("orders", orders(40, n)...)
	}
	for _, node := range nodes {
		node.AwaitCompleted("orders", 240)
	}
	wantEachOnceInOrder(t, erp, 40, 6)
	if again := nodes[1].SendAll("orders", order("c0", 3)); again[0].Status != wire.Duplicate {
		t.Errorf("a message that another node took is %s", again[0].Status)
	}
	answer := nodes[0].Post("orders", order(customerAt(nodes[2]), 7), "Prefer", "wait=60")
	if sent := hubtest.Decode[wire.Sent](t, answer, http.StatusOK); sent.State != domain.Completed {
		t.Errorf("a caller who waits for another node's work gets %s", answer.Body)
	}
	table, err := hubtest.Command(t, "nodes", "--hub", nodes[1].URL()).CombinedOutput()
	if err != nil || strings.Count(string(table), "active") != 3 || strings.Count(string(table), "yes") != 1 {
		t.Errorf("the command printed:\n%s", table)
	}
	wantVerified(t, nodes[0])
}

func TestWhatOnlyAnotherNodeAppendsIsSealed(t *testing.T) {
	t.Parallel()
	nodes := hubtest.StartNodes(t, ordersTo(hubtest.NewBackend(t, nil), "", ""), 2)
	nodes[1].AwaitState(nodes[1].Send("orders", order(customerAt(nodes[1]), 1)), domain.Completed)
	if out, err := hubtest.Command(t, "verify", "--database", nodes[1].Database).CombinedOutput(); err != nil || strings.Contains(string(out), "Not sealed") {
		t.Errorf("verify printed: %s", out)
	}
}

func TestAnyNodeTakesActionsOnEveryGroup(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if mended.Load() || strings.Contains(call.Body, "edited") {
			hubtest.Reply(w, http.StatusOK, "{}")
		} else {
			hubtest.Reply(w, http.StatusUnprocessableEntity, "{}")
		}
	})
	nodes := hubtest.StartNodes(t, ordersTo(erp, "", "order: {by: .n, mode: sequence}"), 2)
	runs, asked := nodes[0], nodes[1]
	customer := customerAt(runs)
	group := "/v1/flows/orders/groups/" + customer
	second := asked.Send("orders", order(customer, 2))
	asked.Act(group+"/skip", "")
	if again := asked.Do(http.MethodPost, group+"/skip", ""); again.Status != http.StatusConflict || !strings.Contains(string(again.Body), "nothing to skip") {
		t.Errorf("a second skip gets %d %s", again.Status, again.Body)
	}
	asked.AwaitState(second, domain.Failed)
	asked.Act(hubtest.MessagePath(second, "/retry"), fmt.Sprintf(`{"body": {"customer":%q,"n":2,"edited":1.10}}`, customer))
	asked.AwaitState(second, domain.Completed)
	if last := erp.Calls()[1].Body; !strings.Contains(last, `"edited":1.10`) {
		t.Errorf("after the edit, the backend got %s", last)
	}
	asked.Act(hubtest.MessagePath(second, "/cancel"), "")
	asked.AwaitState(second, domain.Cancelled)
	asked.Act(hubtest.MessagePath(second, "/erase"), "")

	var failing []string
	for c := range 30 {
		failing = append(failing, order(fmt.Sprint("bulk", c), 1))
	}
	contested := asked.SendAll("orders", failing...)[0].Number
	hubtest.AwaitItem(asked, "/v1/flows", func(f wire.Flow) bool { return f.Failed == 30 })
	var (
		racers sync.WaitGroup
		won    atomic.Int32
	)
	for _, node := range nodes {
		racers.Go(func() {
			if answer, err := node.Try(http.MethodPost, hubtest.MessagePath(contested, "/discard"), ""); err == nil && answer.Status == http.StatusOK {
				won.Add(1)
			} else if answer.Status != http.StatusConflict {
				t.Errorf("a discard gets %d %s; error %v", answer.Status, answer.Body, err)
			}
		})
	}
	racers.Wait()
	mended.Store(true)
	retried := hubtest.Decode[wire.BulkResult](t, asked.Do(http.MethodPost, "/v1/inbox/retry", "{}"), http.StatusOK)
	if left := hubtest.List[wire.Entry](asked, "/v1/inbox"); won.Load() != 1 || retried.Count != 29 || len(left) != 0 {
		t.Errorf("%d discards won, %d entries were retried, and %d are left", won.Load(), retried.Count, len(left))
	}
	asked.AwaitCompleted("orders", 29)
	wantVerified(t, asked)
}

func TestNodesThatStartTogetherAllBecomeReady(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	config := ordersTo(erp, "", "")
	nodes := []*hubtest.Hub{hubtest.New(t, config)}
	for range 3 {
		nodes = append(nodes, nodes[0].Beside(config))
	}
	var launched []func()
	for _, node := range nodes {
		launched = append(launched, node.Launch())
	}
	for i, awaitReady := range launched {
		awaitReady()
		nodes[i].SendAll("orders", orders(20, i+1)...)
	}
	hubtest.AwaitBalance(nodes...)
	nodes[3].AwaitCompleted("orders", 80)
	wantEachOnceInOrder(t, erp, 20, 4)
	if applied := hubtest.List[wire.Event](nodes[0], "/v1/events?type=config.applied"); len(applied) != 1 {
		t.Errorf("the same configuration was recorded %d times", len(applied))
	}
	files, err := filepath.Glob(filepath.Join(hubtest.Root(), "migrations", "*.sql"))
	var runs, versions int
	if err == nil {
		err = connect(t, nodes[0]).QueryRow(t.Context(), `SELECT count(*), count(DISTINCT version_id) FROM millrace.migrations WHERE version_id > 0`).Scan(&runs, &versions)
	}
	if err != nil || runs != len(files) || versions != len(files) {
		t.Errorf("%d runs of %d out of %d migrations; error %v", runs, versions, len(files), err)
	}
}
