// Package replay tests `millrace rebuild` and as_of on the real binary.
package replay

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

func connect(t *testing.T, hub *hubtest.Hub) *pgx.Conn {
	t.Helper()
	db, err := pgx.Connect(t.Context(), hub.Database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close(t.Context()) })
	return db
}

func execute(t *testing.T, db *pgx.Conn, sql string) {
	t.Helper()
	if _, err := db.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func count(t *testing.T, db *pgx.Conn, sql string) (n int64) {
	t.Helper()
	if err := db.QueryRow(t.Context(), sql).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

// variedHub has a flow for every kind of inbox entry. A document's text tells the backend how to answer.
func variedHub(t *testing.T) (*hubtest.Hub, *hubtest.Backend) {
	backend := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		switch {
		case strings.Contains(call.Body, "refuse "+call.Path):
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error":"refused at `+call.Path+`"}`)
		case strings.Contains(call.Body, "break "+call.Path):
			hubtest.Reply(w, http.StatusInternalServerError, `{}`)
		default:
			hubtest.Reply(w, http.StatusOK, `{}`)
		}
	})
	return hubtest.Start(t, fmt.Sprintf(`
backends:
  erp: {url: %[1]q, retry: {attempts: 2, backoff: 1ms}, suspend: {after: 100}}
  away: {url: %[1]q, timeout: 100ms}
flows:
  orders:
    id: .n
    group: .customer
    order: {by: .n, mode: sequence, gap_timeout: 1ms}
    steps: [{name: post, backend: erp, path: /post}]
  invoices:
    steps:
      - {name: tax, backend: erp, path: /tax, compensate: {path: /cancel, body: .}}
      - {name: post, backend: erp, path: /post}
  sums:
    steps: [{name: post, backend: erp, body: '{total: (.price + 1)}'}]
  urgent:
    deadline: 200ms
    steps: [{name: post, backend: away}]
  patient:
    group: .customer
    steps: [{name: post, backend: away}]
`, backend.URL)), backend
}

// work opens an entry of every kind and then closes some. It calls rested each time that the hub has come to rest.
func work(hub *hubtest.Hub, rested func()) {
	order := func(customer string, n int, note string) domain.Number {
		return hub.Send("orders", fmt.Sprintf(`{"customer":%q,"n":%d,"note":%q}`, customer, n, note))
	}
	await := func(kind domain.Kind, number domain.Number) domain.Number {
		hubtest.AwaitItem(hub, "/v1/inbox", func(e wire.Entry) bool { return e.Kind == kind && (number == 0 || e.Number == number) })
		rested()
		return number
	}
	hub.AwaitState(order("Lucia", 1, ""), domain.Completed)
	rested()
	rejected := await(domain.KindRejected, order("Lucia", 2, "refuse /post"))
	behind := order("Lucia", 3, "")
	hub.Post("orders", `{"customer":"Lucia","n":1,"note":"changed"}`)
	await(domain.KindConflict, 0)
	await(domain.KindLate, order("Phillip", 0, ""))
	await(domain.KindGap, order("Phillip", 6, ""))
	lower := await(domain.KindGap, order("Phillip", 4, ""))
	await(domain.KindExhausted, order("Ana", 1, "break /post"))
	await(domain.KindExpression, hub.Send("sums", `{}`))
	doubt := await(domain.KindInDoubt, hub.Send("invoices", `{"note":"break /post"}`))
	cleanup := await(domain.KindCleanup, hub.Send("invoices", `{"note":"refuse /post, refuse /cancel"}`))
	hub.Act("/v1/backends/away/suspend", `{"reason":"moving"}`)
	hub.SendAll("patient", `{"customer":"a"}`, `{"customer":"a"}`, `{"customer":"b"}`)
	await(domain.KindExpired, hub.Send("urgent", `{}`))

	hub.Act(hubtest.MessagePath(lower, "/cancel"), "")
	hub.AwaitState(lower, domain.Cancelled)
	rested()
	hub.Act("/v1/flows/patient/groups/b/pause", "")
	hub.Act(hubtest.MessagePath(rejected, "/discard"), "")
	hub.AwaitState(behind, domain.Completed)
	rested()
	hub.Act(hubtest.MessagePath(doubt, "/resolve"), `{"happened":true}`)
	hub.AwaitState(doubt, domain.Completed)
	hub.Act(hubtest.MessagePath(cleanup, "/retry"), "")
	hub.AwaitState(cleanup, domain.Failed)
	rested()
	hub.Act("/v1/flows/orders/groups/Phillip/skip", "")
	hub.AwaitCompleted("orders", 3)
	rested()
}

var listPaths = []string{
	"/v1/inbox?limit=100", "/v1/inbox?limit=2", "/v1/inbox?kind=gap", "/v1/inbox?flow=orders&cursor=12", "/v1/inbox/causes?limit=100",
	"/v1/groups?limit=100", "/v1/groups?limit=1", "/v1/groups?state=blocked", "/v1/groups?flow=patient", "/v1/backends?limit=100",
}

// view is the lists' answers, all at one position.
type view struct {
	position domain.Position
	answers  map[string]string
}

func look(t *testing.T, hub *hubtest.Hub) (v view) {
	t.Helper()
	hubtest.Eventually(t, "all lists are at one position", func() bool {
		v = view{answers: map[string]string{}}
		for _, path := range listPaths {
			response := hub.Do(http.MethodGet, path, "")
			position := hubtest.Decode[wire.List[struct{}]](t, response, http.StatusOK).Position
			if v.position != 0 && v.position != position {
				return false
			}
			v.position, v.answers[path] = position, string(response.Body)
		}
		return true
	})
	return v
}

// expectAsOf holds the lists at a moment against what they showed then.
func expectAsOf(t *testing.T, hub *hubtest.Hub, moment any, then view) {
	t.Helper()
	for path, want := range then.answers {
		if got := hub.Do(http.MethodGet, fmt.Sprint(path, "&as_of=", moment), ""); string(got.Body) != want {
			t.Errorf("%s as of %v is\n%s\nbut it was\n%s", path, moment, got.Body, want)
		}
	}
}
