package replay

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const (
	nothingRepaired = "Every row was right"
	reloading       = "loading them again"
)

func rebuild(t *testing.T, want string, args ...string) string {
	t.Helper()
	outcome := hubtest.Run(t, hubtest.Command(t, append([]string{"rebuild"}, args...)...))
	if outcome.ExitCode != 0 || !strings.Contains(outcome.Stdout, want) {
		t.Fatalf("rebuild ended with %+v, want %q", outcome, want)
	}
	return outcome.Stdout
}

func ordersTo(erp *hubtest.Backend) string {
	return fmt.Sprintf(`
backends: {erp: {url: %q}}
flows:
  orders: {id: .n, group: .customer, steps: [{name: post, backend: erp}]}`, erp.URL)
}

func TestRebuildMakesWhatTheHubMade(t *testing.T) {
	t.Parallel()
	hub, backend := variedHub(t)
	work(hub, func() {})
	then, calls, db := look(t, hub), len(backend.Calls()), connect(t, hub)
	rebuild(t, nothingRepaired, "--database", hub.Database)

	hub.Stop()
	execute(t, db, `
		DROP TABLE millrace.groups, millrace.past_entries;
		TRUNCATE millrace.snapshot, millrace.plans, millrace.waiting, millrace.messages, millrace.journal, millrace.past_backends, millrace.past_spent`)
	hub.Launch()
	if code := hub.Wait(); code != 1 || !strings.Contains(hub.Output(), "run `millrace rebuild`") {
		t.Fatalf("on emptied tables the hub exited %d", code)
	}
	rebuild(t, "Rows repaired", "--database", hub.Database)
	hub.Start()
	expectAsOf(t, hub, then.position, then)
	now := look(t, hub)
	for path, want := range then.answers {
		if got := strings.Replace(now.answers[path], fmt.Sprint(`"position":`, now.position), fmt.Sprint(`"position":`, then.position), 1); got != want {
			t.Errorf("%s is\n%s\nbut it was\n%s", path, got, want)
		}
	}
	if crashes := count(t, db, crashesRecorded); crashes != 0 || len(backend.Calls()) != calls {
		t.Errorf("there were %d crashes and %d new calls", crashes, len(backend.Calls())-calls)
	}
}

const crashesRecorded = `SELECT count(*) FROM millrace.events WHERE data::jsonb @> '{"crashed": true}'`

func TestARebuildUnderTrafficIsKilledHalfWayAndRunsAgain(t *testing.T) {
	t.Parallel()
	const customers = 20
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, ordersTo(erp))
	order := func(n int) string { return fmt.Sprintf(`{"customer":%d,"n":%d}`, n%customers, n) }
	sent := 0
	for ; sent < customers; sent++ {
		hub.Send("orders", order(sent))
	}
	hub.AwaitCompleted("orders", customers)
	stop := make(chan struct{})
	var traffic sync.WaitGroup
	stopTraffic := sync.OnceFunc(func() { close(stop); traffic.Wait() })
	defer stopTraffic()
	traffic.Go(func() {
		for ; ; sent++ {
			select {
			case <-stop:
				return
			default:
			}
			if response, err := hub.Try(http.MethodPost, "/v1/flows/orders/messages", order(sent)); err != nil || response.Status != http.StatusAccepted {
				t.Errorf("a send got %d, %v", response.Status, err)
				return
			}
			if response, err := hub.Try(http.MethodGet, "/v1/groups", ""); err != nil || strings.Count(string(response.Body), `"group"`) != customers {
				t.Errorf("a reader saw %s, %v", response.Body, err)
				return
			}
		}
	})

	// The hub does not touch this table so early, and the rebuild comes to it after all the others.
	blocker, db := connect(t, hub), connect(t, hub)
	execute(t, blocker, `BEGIN; LOCK millrace.past_groups IN EXCLUSIVE MODE`)
	first := hubtest.Command(t, "rebuild", "--database", hub.Database)
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	kill := sync.OnceFunc(func() { _, _ = first.Process.Kill(), first.Wait() })
	defer kill()
	hubtest.Eventually(t, "the rebuild is half-way through its swap", func() bool {
		return count(t, db, `SELECT count(*) FROM pg_locks WHERE relation = 'millrace.past_groups'::regclass AND NOT granted`) > 0
	})
	erp.AwaitCalls(len(erp.Calls()) + 10)
	kill()
	execute(t, blocker, `ROLLBACK`)
	if output := rebuild(t, nothingRepaired, "--database", hub.Database); !strings.Contains(output, "interrupted") {
		t.Errorf("the second rebuild began anew: %s", output)
	}

	stopTraffic()
	hub.AwaitCompleted("orders", int64(sent))
	if calls := len(erp.Calls()); calls != sent || strings.Contains(hub.Output(), reloading) {
		t.Errorf("%d messages made %d calls, or the hub was disturbed", sent, calls)
	}
	if left := count(t, db, `SELECT count(*) FROM pg_tables WHERE tablename LIKE 'rebuilt%'`); left != 0 {
		t.Errorf("%d tables were left behind", left)
	}
}

func TestARunningHubReloadsARepairWithoutLosingACall(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		select {
		case <-answer:
		case <-r.Context().Done():
		}
	})
	hub := hubtest.Start(t, ordersTo(erp))
	hub.Send("orders", `{"customer":"Lucia","n":1}`)
	hub.Act("/v1/flows/orders/groups/Lucia/pause", "")
	hub.Act("/v1/flows/orders/groups/Lucia/resume", "")
	answer <- struct{}{}
	hub.AwaitCompleted("orders", 1)
	hub.Stop()

	// The hub starts on a row which says that the group is paused, and believes it.
	db := connect(t, hub)
	execute(t, db, `UPDATE millrace.groups SET record = '{"paused_at": "2020-01-01T00:00:00Z"}'`)
	hub.Start()
	held := hub.Send("orders", `{"customer":"Lucia","n":2}`)
	hub.Send("orders", `{"customer":"Phillip","n":1}`)
	erp.AwaitCalls(2)
	if waiting := hub.Message(held).WaitingFor; waiting.Reason != domain.WaitPaused {
		t.Fatalf("the damage did not take: %+v", waiting)
	}

	rebuild(t, "Rows repaired", "--database", hub.Database)
	hubtest.Eventually(t, "the hub has noticed", func() bool { return strings.Contains(hub.Output(), reloading) })
	hub.Send("orders", `{"customer":"Phillip","n":2}`)
	close(answer)
	hub.AwaitCompleted("orders", 4)
	if calls, crashes := len(erp.Calls()), count(t, db, crashesRecorded); calls != 4 || crashes != 0 {
		t.Errorf("there were %d calls and %d crashes", calls, crashes)
	}
	rebuild(t, nothingRepaired, "--database", hub.Database)
}

func TestTablesEmptiedUnderARunningHubComeBack(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, ordersTo(erp))
	hub.Send("orders", `{"customer":"Lucia","n":1}`)
	hub.AwaitCompleted("orders", 1)
	execute(t, connect(t, hub), `TRUNCATE millrace.snapshot, millrace.plans, millrace.groups`)
	hub.AwaitState(hub.Send("orders", `{"customer":"Phillip","n":1}`), domain.Completed)
	hubtest.Eventually(t, "the hub says what to do", func() bool { return strings.Contains(hub.Output(), "run `millrace rebuild`") })
	rebuild(t, "Rows repaired", "--database", hub.Database)
	hubtest.Eventually(t, "the hub takes a message", func() bool {
		return hub.Post("orders", `{"customer":"Ana","n":1}`).Status == http.StatusAccepted
	})
	hub.AwaitCompleted("orders", 3)
	if groups := hubtest.List[wire.Group](hub, "/v1/groups"); len(groups) != 3 || len(erp.Calls()) != 3 {
		t.Errorf("the groups are %v, after %d calls", groups, len(erp.Calls()))
	}
}

func TestRebuildOnADataFolder(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	if outcome := hubtest.Run(t, hubtest.Command(t, "rebuild", "--data", data)); outcome.ExitCode != 1 || !strings.Contains(outcome.Stderr, data) {
		t.Errorf("on a folder without data, rebuild ended with %+v", outcome)
	}
	hub := hubtest.New(t, ordersTo(hubtest.NewBackend(t, nil)))
	hub.Database, hub.Args = "", []string{"--data", data}
	hub.Start()
	stop := sync.OnceFunc(hub.Stop) // which also stops its PostgreSQL
	defer stop()
	hub.Send("orders", `{"customer":"Lucia","n":1}`)
	rebuild(t, nothingRepaired, "--data", data)
	hub.Send("orders", `{"customer":"Lucia","n":2}`)
	hub.AwaitCompleted("orders", 2)
	stop()
	rebuild(t, nothingRepaired, "--data", data)
}
