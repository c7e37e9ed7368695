package surface

import (
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestAStandbyIsListedUntilItTakesOver(t *testing.T) {
	t.Parallel()
	config, _ := twoFlows(t)
	first, second := hubtest.Start(t, config), hubtest.New(t, config)
	head := func() domain.Position {
		return hubtest.Decode[wire.List[wire.Node]](t, first.Do(http.MethodGet, "/v1/nodes", ""), http.StatusOK).Position
	}
	before := head()
	second.Database = first.Database
	awaitReady := second.Launch()
	standby := hubtest.AwaitItem(first, "/v1/nodes", func(n wire.Node) bool { return n.State == wire.NodeStandby })
	if standby.PID != second.PID() || standby.Shards == nil || len(standby.Shards) != 0 {
		t.Errorf("the standby is %+v", standby)
	}
	hubtest.AwaitItem(first, "/v1/nodes", func(n wire.Node) bool {
		return n.PID == standby.PID && n.LeaseUntil.After(standby.LeaseUntil) && n.Since.Equal(standby.Since)
	})
	if after := head(); after != before {
		t.Errorf("standing by took the log from %d to %d", before, after)
	}
	if table := succeed(t, "nodes", "--hub", first.URL()); !strings.Contains(table, "active") || !strings.Contains(table, standby.Address) {
		t.Errorf("the command printed:\n%s", table)
	}

	first.Stop()
	awaitReady()
	nodes := hubtest.List[wire.Node](second, "/v1/nodes")
	if len(nodes) != 1 || nodes[0].State != wire.NodeActive || len(nodes[0].Shards) != domain.Shards || "http://"+nodes[0].Address != second.URL() {
		t.Errorf("after the takeover, the nodes are %+v", nodes)
	}
}
