package nodes

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
)

const (
	outOfTheHub = "joins it again"
	// expel ends every lease, as another node would that had given them up for dead.
	expel = `DELETE FROM millrace.nodes`
)

// session is a connection of the test's own to a hub's database.
type session struct {
	t *testing.T
	*pgx.Conn
}

func connect(t *testing.T, hub *hubtest.Hub) session {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), hub.Database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	return session{t, conn}
}

func (s session) do(sql string) (rows int64) {
	s.t.Helper()
	tag, err := s.Exec(s.t.Context(), sql)
	if err != nil {
		s.t.Fatal(err)
	}
	return tag.RowsAffected()
}

// expelDuringAppend ends the hub's lease while the append that cause leads to waits for the log.
func expelDuringAppend(t *testing.T, hub *hubtest.Hub, cause func()) {
	t.Helper()
	locker, other := connect(t, hub), connect(t, hub)
	locker.do(`BEGIN; SELECT millrace.lock_log()`)
	cause()
	hubtest.Eventually(t, "an append waits", func() bool {
		return other.do(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory' AND query LIKE 'CALL millrace.append%'`) > 0
	})
	other.do(expel + `; DELETE FROM millrace.tenures`)
	locker.do(`COMMIT`)
}

func awaitOutput(t *testing.T, hub *hubtest.Hub, text string) {
	t.Helper()
	hubtest.Eventually(t, "the node says "+text, func() bool { return strings.Contains(hub.Output(), text) })
}

func awaitFlow(t *testing.T, hub *hubtest.Hub, flow string) {
	t.Helper()
	hubtest.Eventually(t, "the node takes "+flow, func() bool { return hub.Post(flow, order("a", 1)).Status == http.StatusAccepted })
}

func TestANodeThatIsGivenUpWhileItStartsJoinsAgain(t *testing.T) {
	t.Parallel()
	config := ordersTo(hubtest.NewBackend(t, nil), "", "")
	hub := hubtest.Start(t, config)
	hub.Stop()
	hub.WriteFile("millrace.yaml", strings.Replace(config, "orders:", "returns:", 1))
	var awaitReady func()
	expelDuringAppend(t, hub, func() { awaitReady = hub.Launch() })
	awaitReady()
	hub.AwaitState(hub.Send("returns", order("a", 1)), domain.Completed)
}

func TestAReloadOutlastsTheEndOfALease(t *testing.T) {
	t.Parallel()
	config := ordersTo(hubtest.NewBackend(t, nil), "", "")
	hub := hubtest.Start(t, config)
	hub.WriteFile("millrace.yaml", strings.Replace(config, "orders:", "returns:", 1))
	expelDuringAppend(t, hub, func() { hub.Signal(syscall.SIGHUP) })
	awaitFlow(t, hub, "returns")
}

func TestAReloadThatIsRefusedOnceTheNodeIsBackLeavesItRunning(t *testing.T) {
	t.Parallel()
	config := ordersTo(hubtest.NewBackend(t, nil), "", "")
	hub := hubtest.Start(t, config)
	hub.Act("/v1/flows/orders/pause", "")
	hub.Send("orders", order("a", 1))
	locker := connect(t, hub)
	locker.do(`BEGIN; LOCK millrace.tenures IN SHARE MODE`) // so that it cannot join
	connect(t, hub).do(expel)
	awaitOutput(t, hub, outOfTheHub)
	hub.Reload(strings.Replace(config, "orders:", "returns:", 1))
	locker.do(`COMMIT`)
	awaitOutput(t, hub, "refused after all")
	awaitFlow(t, hub, "orders")
}

// startKeptOut runs a hub behind a proxy, and returns once it has lost its lease and waits for a new one until admit.
func startKeptOut(t *testing.T) (hub *hubtest.Hub, proxy *pgtest.DatabaseProxy, admit func()) {
	t.Helper()
	hub = hubtest.New(t, ordersTo(hubtest.NewBackend(t, nil), "", ""))
	locker, other := connect(t, hub), connect(t, hub)
	proxy = pgtest.Proxy(t, hub.Database)
	hub.Database = proxy.URL()
	hub.Start()
	locker.do(`BEGIN; LOCK millrace.tenures IN SHARE MODE`)
	other.do(expel)
	hubtest.Eventually(t, "the node waits to join", func() bool {
		return other.do(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation' AND query LIKE '%INSERT INTO millrace.tenures%'`) > 0
	})
	return hub, proxy, func() { locker.do(`COMMIT`) }
}

func TestANodeJoinsThoughItsConnectionsFallSilentMeanwhile(t *testing.T) {
	t.Parallel()
	hub, proxy, admit := startKeptOut(t)
	proxy.Silence()
	admit()
	awaitFlow(t, hub, "orders")
}

func TestANodeThatCannotJoinSaysSoOnce(t *testing.T) {
	t.Parallel()
	hub, proxy, admit := startKeptOut(t)
	proxy.Cut()
	hubtest.Eventually(t, "the node has found the database away", func() bool {
		return hub.Post("orders", order("a", 1)).Status == http.StatusServiceUnavailable
	})
	admit()
	proxy.Restore()
	awaitFlow(t, hub, "orders")
	if said := strings.Count(hub.Output(), outOfTheHub); said != 1 {
		t.Errorf("the node said %d times that it is out of the hub", said)
	}
}
