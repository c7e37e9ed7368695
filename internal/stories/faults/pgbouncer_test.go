//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

// pooled gives the URL of a new database behind PgBouncer in transaction mode, whose other settings are the defaults.
func pooled(t *testing.T) string {
	program, bouncer := installed(t, "/usr/sbin/pgbouncer", "pgbouncer"), newServer(t)
	database, err := pgconn.ParseConfig(pgtest.Database(t))
	must(t, err)
	bouncer.write("users", fmt.Sprintf("%q \"\"\n", database.User))
	bouncer.write("pgbouncer.ini", fmt.Sprintf(`
[databases]
hub = host=%s port=%d dbname=%s
[pgbouncer]
unix_socket_dir = %s
auth_type = trust
auth_file = users
pool_mode = transaction
`, database.Host, database.Port, database.Database, bouncer.folder))
	url := fmt.Sprintf("postgres://%s@/hub?port=6432&host=%s", database.User, bouncer.folder)
	bouncer.start(url, program, "pgbouncer.ini")
	return url
}

func TestNodesBehindPgBouncerObeyASuspension(t *testing.T) {
	t.Parallel()
	erp, url := hubtest.NewBackend(t, nil), pooled(t)
	nodes := startOn(t, ordersTo(erp, "max_calls: 8", ""), url, url)
	nodes[0].SendAll("orders", orders(20, 1)...)
	nodes[1].AwaitCompleted("orders", 20)
	nodes[0].Act("/v1/backends/erp/suspend", "")

	wantObeyed := func(n int) {
		t.Helper()
		for _, node := range nodes {
			node.AwaitReason(node.Send("orders", order(customerAt(node), n)), domain.WaitBackend)
		}
		if calls := len(erp.Calls()); calls != 20 {
			t.Fatalf("a suspended backend got %d calls", calls-20)
		}
	}
	wantObeyed(1)
	for _, node := range nodes {
		node.Stop()
	}
	for _, node := range nodes {
		node.Start()
	}
	hubtest.AwaitBalance(nodes...)
	for _, node := range nodes {
		node.AwaitBackend("erp", domain.BackendIsSuspended)
		node.SendAll("orders", orders(20, 2)...)
	}
	hubtest.AwaitItem(nodes[1], "/v1/backends", func(b wire.Backend) bool { return b.Waiting == 22 })
	if calls := len(erp.Calls()); calls != 20 {
		t.Fatalf("after a restart, a suspended backend got %d calls", calls-20)
	}
	nodes[1].Act("/v1/backends/erp/resume", "")
	nodes[0].AwaitCompleted("orders", 42)

	number := nodes[0].Send("orders", order(customerAt(nodes[1]), 2))
	nodes[0].AwaitState(number, domain.Completed)
	nodes[0].Act(hubtest.MessagePath(number, "/cancel"), "")
	nodes[0].AwaitState(number, domain.Cancelled)
	nodes[0].Act(hubtest.MessagePath(number, "/erase"), "")
	for _, path := range []string{"/v1/messages?state=completed", "/v1/groups?as_of=30", "/v1/inbox", "/v1/events?type=step.*", "/metrics", "/"} {
		if answer := nodes[1].Do(http.MethodGet, path, ""); answer.Status != http.StatusOK {
			t.Errorf("%s answers %d %s", path, answer.Status, answer.Body)
		}
	}
	wantSuccess(t, "doctor", "--config", nodes[0].ConfigFile, "--database", url)
	wantSuccess(t, "rebuild", "--database", url)
	wantSuccess(t, "verify", "--database", url)
	for _, node := range nodes {
		if strings.Contains(node.Output(), "SQLSTATE") {
			t.Error("the database refused a statement")
		}
	}
}
