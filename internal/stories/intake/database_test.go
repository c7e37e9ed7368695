package intake

import (
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

func startBehindProxy(t *testing.T, answer hubtest.Answer) (*hubtest.Hub, *hubtest.Backend, *pgtest.DatabaseProxy) {
	t.Helper()
	t.Parallel()
	erp := hubtest.NewBackend(t, answer)
	hub := hubtest.New(t, configOf(erp, orders))
	proxy := pgtest.Proxy(t, hub.Database)
	hub.Database = proxy.URL()
	hub.Start()
	return hub, erp, proxy
}

// awaitOK asks until the hub answers with anything but 503.
func awaitOK(t *testing.T, ask func() hubtest.Response) (response hubtest.Response) {
	t.Helper()
	hubtest.Eventually(t, "the hub is available", func() bool {
		response = ask()
		return response.Status != http.StatusServiceUnavailable
	})
	return response
}

func TestALostCommitReplyLeavesOneSetOfEvents(t *testing.T) {
	for name, lostAt := range map[string]string{"of the message": "needle", "of its outcome": "step.succeeded"} {
		t.Run(name, func(t *testing.T) {
			hub, erp, proxy := startBehindProxy(t, nil)
			const order = `{"customer":"a","id":1,"text":"needle"}`
			lost := proxy.LoseReply([]byte(lostAt))
			send := func() hubtest.Response { return hub.Post("orders", order) }
			number := hubtest.Decode[wire.Sent](t, awaitOK(t, send), http.StatusAccepted).Messages[0].Number
			<-lost
			if again := receipts(t, awaitOK(t, send), wire.Duplicate)[0]; again.Number != number {
				t.Errorf("the resend has number %d, want %d", again.Number, number)
			}
			var types []domain.EventType
			for _, event := range hub.AwaitState(number, domain.Completed).Events {
				if event.Type != "message.duplicate" {
					types = append(types, event.Type)
				}
			}
			if want := []domain.EventType{"message.accepted", "step.succeeded", "message.completed"}; !slices.Equal(types, want) {
				t.Errorf("its events are %v, want %v", types, want)
			}
			wantAccepted(t, hub, 1)
			wantBodies(t, erp, order)
		})
	}
}

func TestTheHubWaitsOutAnAbsentDatabase(t *testing.T) {
	cut := make(chan struct{})
	hub, erp, proxy := startBehindProxy(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		select {
		case <-cut:
		case <-r.Context().Done():
		}
		hubtest.Reply(w, http.StatusOK, "{}")
	})
	const first, second, third = `{"customer":"a","id":1}`, `{"customer":"a","id":2}`, `{"customer":"a","id":3}`
	number := hub.SendAll("orders", first, second)[0].Number
	erp.AwaitCalls(1)
	proxy.Cut()
	close(cut)
	for _, response := range []hubtest.Response{
		hub.Post("orders", third),
		hub.Do(http.MethodGet, "/readyz", ""),
		hub.Do(http.MethodGet, "/v1/messages", ""),
		hub.Do(http.MethodGet, "/v1/events", ""),
		hub.Do(http.MethodGet, hubtest.MessagePath(number, ""), ""),
		hub.Do(http.MethodPost, "/v1/flows/orders/groups/a/pause", ""),
	} {
		if wantProblem(t, response, http.StatusServiceUnavailable, "database"); response.Header.Get("Retry-After") == "" {
			t.Errorf("%s has no Retry-After", response.Body)
		}
	}
	if status := hub.Do(http.MethodGet, "/healthz", "").Status; status != http.StatusOK {
		t.Errorf("/healthz answers %d", status)
	}
	proxy.Restore()
	awaitOK(t, func() hubtest.Response { return hub.Do(http.MethodGet, "/readyz", "") })
	awaitOK(t, func() hubtest.Response { return hub.Post("orders", third) })
	awaitOK(t, func() hubtest.Response { return hub.Do(http.MethodGet, "/v1/flows", "") })
	hub.AwaitCompleted("orders", 3)
	wantBodies(t, erp, first, second, third)
}

func TestAnIdleHubNoticesAnAbsentDatabaseAndStillStops(t *testing.T) {
	hub, erp, proxy := startBehindProxy(t, nil)
	proxy.Cut()
	hubtest.Eventually(t, "the hub is not ready", func() bool {
		return hub.Do(http.MethodGet, "/readyz", "").Status == http.StatusServiceUnavailable
	})
	hub.WriteFile("millrace.yaml", configOf(erp, orders)+"\npools: {default: {workers: 3}}\n")
	hub.Signal(syscall.SIGHUP)         // the reload waits for the database, and must not hold up the stop
	time.Sleep(200 * time.Millisecond) // nothing shows that it has begun; if it has not, the stop is merely easier
	hub.Stop()
}

func TestConnectionsThatFallSilentAreGivenUp(t *testing.T) {
	hub, erp, proxy := startBehindProxy(t, nil)
	const first, second = `{"customer":"a","id":1}`, `{"customer":"a","id":2}`
	hub.Send("orders", first)
	hub.AwaitCompleted("orders", 1)
	proxy.Silence()
	awaitOK(t, func() hubtest.Response { return hub.Do(http.MethodGet, "/v1/flows", "") })
	awaitOK(t, func() hubtest.Response { return hub.Post("orders", second) })
	awaitOK(t, func() hubtest.Response { return hub.Do(http.MethodGet, "/v1/flows", "") })
	hub.AwaitCompleted("orders", 2)
	wantBodies(t, erp, first, second)
}

func TestSlowReadsOfMessagesDoNotStarveTheLease(t *testing.T) {
	hub, _ := start(t, orders)
	number := hub.Send("orders", `{"customer":"a","id":1}`)
	hub.AwaitCompleted("orders", 1)
	conn, err := pgx.Connect(t.Context(), hub.Database)
	if err != nil {
		t.Fatal(err)
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	defer conn.Close(t.Context())
	if _, err = conn.Exec(t.Context(), `BEGIN; LOCK millrace.events`); err != nil {
		t.Fatal(err)
	}
	for range 20 {
		readers.Go(func() { hub.Do(http.MethodGet, hubtest.MessagePath(number, ""), "") })
	}
	leases := map[time.Time]bool{}
	hubtest.Eventually(t, "the lease has been renewed three times", func() bool {
		var until time.Time
		if err := conn.QueryRow(t.Context(), `SELECT lease_until FROM millrace.nodes`).Scan(&until); err != nil {
			t.Fatal(err)
		}
		leases[until] = true
		return len(leases) > 3
	})
}

func TestAnOpenWriteTransactionDelaysNothing(t *testing.T) {
	hub, erp := start(t, orders)
	conn, err := pgx.Connect(t.Context(), hub.Database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		CREATE TABLE millrace.bystander AS SELECT count(*) FROM millrace.events, millrace.heads, millrace.messages, millrace.groups`)
	if err != nil {
		t.Fatal(err)
	}
	const first, second = `{"customer":"a","id":1}`, `{"customer":"a","id":2}`
	hub.Send("orders", first)
	hub.AwaitCompleted("orders", 1)
	hub.Kill() // the restart reads the log from the database
	hub.Start()
	hub.Send("orders", second)
	hub.AwaitCompleted("orders", 2)
	wantBodies(t, erp, first, second)
	if listed := hubtest.List[wire.Message](hub, "/v1/messages?state=completed"); len(listed) != 2 {
		t.Errorf("the list has %+v", listed)
	}
}
