//go:build linux

package faults

import (
	"net/http"
	"testing"
	"time"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
)

func TestNodesLeaveAnOldPrimaryThatHasTurnedReadOnly(t *testing.T) {
	t.Parallel()
	old, standby := newServer(t), newServer(t)
	old.start(old.url(), "sh", "-ec", initdb+";"+postgres)
	standby.start(standby.url(), "sh", "-ec", `pg_basebackup -D data -R -N -c fast -U millrace -h `+old.folder+";"+postgres)
	latch := hubtest.NewLatch()
	erp := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, _ hubtest.Call) { latch.Wait(r) })
	both := old.url() + "," + standby.folder
	nodes := startOn(t, ordersTo(erp, "timeout: 5m", ""), both, both)
	nodes[0].SendAll("orders", append(orders(10, 1), orders(10, 2)...)...)
	erp.AwaitCalls(10)

	// The old primary keeps its connections, and goes on answering reads with what it had.
	execute(t, old.url(), `ALTER SYSTEM SET default_transaction_read_only = on`, `SELECT pg_reload_conf()`)
	for _, node := range nodes {
		awaitStatus(t, node, http.MethodGet, "/readyz", "", http.StatusServiceUnavailable, http.StatusOK)
	}
	latch.Open()
	for _, node := range nodes {
		for _, answer := range []hubtest.Response{node.Post("orders", order("c0", 3)), node.Do(http.MethodPost, "/v1/flows/orders/groups/c0/pause", "")} {
			if answer.Status != http.StatusServiceUnavailable || answer.Header.Get("Retry-After") == "" {
				t.Errorf("with no server to write to, a node answers %d %s", answer.Status, answer.Body)
			}
		}
	}
	await(t, old.url(), `SELECT coalesce(bool_and(replay_lsn >= pg_current_wal_lsn()), false) FROM pg_stat_replication`)
	execute(t, standby.url(), `SELECT pg_promote()`)

	sendThrough(t, nodes[0], order("c0", 3))
	sendThrough(t, nodes[1], order("c1", 3))
	for _, node := range nodes {
		awaitCompleted(t, node, 22)
	}
	await(t, old.url(), `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'millrace')`)
	wantDelivered(t, nodes[1], erp, 22)
}

func TestANodeWhoseConnectionsFallSilentKeepsNoShardIdle(t *testing.T) {
	t.Parallel()
	erp, database := hubtest.NewBackend(t, nil), pgtest.Database(t)
	proxy := pgtest.Proxy(t, database)
	nodes := startOn(t, ordersTo(erp, "max_calls: 8", ""), proxy.URL(), database)
	customer := customerAt(nodes[0])
	proxy.Silence()
	sendThrough(t, nodes[1], order(customer, 1))
	sendThrough(t, nodes[0], order(customer, 2))
	awaitCompleted(t, nodes[0], 2)
	wantDelivered(t, nodes[1], erp, 2)
}

func TestCallsThatWaitedForTheDatabaseKeepToTheirRate(t *testing.T) {
	t.Parallel()
	erp, database := hubtest.NewBackend(t, nil), pgtest.Database(t)
	proxy := pgtest.Proxy(t, database)
	hub := startOn(t, ordersTo(erp, "rate: 5/s", ""), proxy.URL())[0]
	hub.SendAll("orders", orders(200, 1)...)
	proxy.Cut()
	// The node stops calling a second before its lease ends, and from then on the turns pile up.
	await(t, database, `SELECT now() > lease_until + interval '1 s' FROM millrace.nodes`)
	before, restored := len(erp.Calls()), time.Now()
	proxy.Restore()
	erp.AwaitCalls(before + 10)
	if took := time.Since(restored); took < 1700*time.Millisecond { // a slow machine only makes it longer
		t.Errorf("ten calls took %s", took)
	}
}
