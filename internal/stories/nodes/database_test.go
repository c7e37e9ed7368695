package nodes

import (
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
)

func TestANodeRefusesASchemaThatIsNewerThanItKnows(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, ordersTo(hubtest.NewBackend(t, nil), "", ""))
	connect(t, hub).do(`INSERT INTO millrace.migrations (version_id, is_applied) VALUES (9999, true)`)
	refused := hubtest.Run(t, hubtest.Command(t, "serve", "--config", hub.ConfigFile, "--database", hub.Database, "--listen", "127.0.0.1:0"))
	hubtest.WantText(t, refused.Stderr, "schema is version 9999", "upgrade Millrace")
	if refused.ExitCode == 0 || len(hub.EventsOf("shards.released")) > 0 {
		t.Errorf("the node exited %d, or has disturbed the hub", refused.ExitCode)
	}
}

func TestARebuildBesideSeveralNodesRepeatsNoCall(t *testing.T) {
	t.Parallel()
	const customers = 30
	erp := hubtest.NewBackend(t, nil)
	nodes := hubtest.StartNodes(t, ordersTo(erp, "max_calls: 6", "order: {by: .n, mode: sequence}"), 3)
	nodes[0].SendAll("orders", append(orders(customers, 1), order("damaged", 1))...)
	nodes[0].AwaitCompleted("orders", customers+1)
	connect(t, nodes[0]).do(`UPDATE millrace.groups SET record = '{"next":"99"}' WHERE name = 'damaged'`)
	rebuilt := make(chan error, 1)
	rebuild := hubtest.Command(t, "rebuild", "--database", nodes[0].Database)
	go func() { rebuilt <- rebuild.Run() }()
	sent := 1
	// A request that is under way as its node changes engines is told to come again.
	send := func() {
		sent++
		hubtest.Eventually(t, "the orders are taken", func() bool {
			answer := nodes[sent%3].Post("orders", strings.Join(orders(customers, sent), "\n"), "Content-Type", "application/x-ndjson")
			if answer.Status != http.StatusAccepted && answer.Status != http.StatusServiceUnavailable {
				t.Fatalf("a node answered %d %s", answer.Status, answer.Body)
			}
			return answer.Status == http.StatusAccepted
		})
	}
	for _, node := range nodes {
		hubtest.Eventually(t, "the node has noticed the rebuild", func() bool {
			send()
			return strings.Contains(node.Output(), "have been rebuilt")
		})
	}
	if err := <-rebuilt; err != nil {
		t.Fatal(err)
	}
	send()
	nodes[2].AwaitCompleted("orders", int64(customers*sent+1))
	hubtest.AwaitBalance(nodes...)
	if calls := len(erp.Calls()); calls != customers*sent+1 {
		t.Errorf("the backend got %d calls for %d orders", calls, customers*sent+1)
	}
	wantVerified(t, nodes[0])
}
