package kinds

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
)

const catalogue = `CREATE TABLE rates (code text, rate numeric); INSERT INTO rates VALUES ('a', 0.10);
	CREATE TABLE units (code int, name text); INSERT INTO units VALUES (1, 'box');
	CREATE VIEW current_rates AS SELECT * FROM rates`

const stores = "\ufeffCode;Name\r\n007;Centro\r\n"

func withLookups(database, erp, flows string) string {
	return fmt.Sprintf(`
backends:
  db: {kind: sql, url: %q}
  erp: {url: %q, %s}
  cache: {kind: lookups}
lookups:
  stores: {file: stores.csv, key: code, value: name}
  rates: {backend: db, query: SELECT * FROM current_rates, key: code, value: rate}
  units: {backend: db, query: SELECT * FROM units, key: code}
flows:
  orders:
    steps: [{name: erp, backend: erp, body: '[lookup("stores"; .store), lookup("rates"; "a") * 2, lookup("units"; 1).name]'}]
%s`, database, erp, quick, flows)
}

func startWithLookups(t *testing.T, config string) *hubtest.Hub {
	hub := hubtest.New(t, config)
	hub.WriteFile("stores.csv", stores)
	hub.Start()
	return hub
}

func run(hub *hubtest.Hub, flow, document string) {
	hub.AwaitState(hub.Send(flow, document), domain.Completed)
}

func wantLastBody(t *testing.T, backend *hubtest.Backend, want string) {
	t.Helper()
	if calls := backend.Calls(); calls[len(calls)-1].Body != want {
		t.Fatalf("the last call has %s, want %s", calls[len(calls)-1].Body, want)
	}
}

const refreshingFlows = `
  none: {steps: [{name: sql, backend: db, statement: UPDATE rates SET rate = 0.2}]}
  changed: {steps: [{name: sql, backend: db, statement: UPDATE rates SET rate = 0.3 FROM units, refresh: changed}]}
  all: {steps: [{name: sql, backend: db, statement: SELECT 1, refresh: all}]}
  named: {steps: [{name: refresh, backend: cache, lookups: [stores]}]}
`

func TestLookupsAreKeptUntilTheyAreRefreshed(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, catalogue), refusing(t)
	hub := startWithLookups(t, withLookups(db.url, erp.URL, refreshingFlows))
	order := func(want string) {
		t.Helper()
		run(hub, "orders", `{"store": "007"}`)
		wantLastBody(t, erp, want)
	}
	order(`["Centro",0.20,"box"]`)
	db.exec(`UPDATE units SET name = 'crate'`)
	hub.WriteFile("stores.csv", "code,name\n007,Norte\n")
	run(hub, "none", "{}")
	order(`["Centro",0.20,"box"]`)
	run(hub, "changed", "{}")
	order(`["Centro",0.6,"box"]`)
	run(hub, "named", "{}")
	order(`["Norte",0.6,"box"]`)
	run(hub, "all", "{}")
	order(`["Norte",0.6,"crate"]`)

	missing := hub.Send("orders", `{"store": 7}`)
	hubtest.WantText(t, hub.AwaitEntry(missing, domain.KindExpression).Cause, `lookup "stores" has no key "7"`)
	hub.WriteFile("stores.csv", "code,name\n7,Sul\n")
	run(hub, "named", "{}")
	hub.Act(hubtest.MessagePath(missing, "/retry"), "")
	hub.AwaitState(missing, domain.Completed)
	wantLastBody(t, erp, `["Sul",0.6,"crate"]`)
	hubtest.WantText(t, command(t, hub, 0, "doctor", "--config", hub.ConfigFile, "--database", hub.Database), "lookup rates", "1 key")
}

func TestAScheduleRefreshesLookups(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, catalogue), refusing(t)
	hub := startWithLookups(t, withLookups(db.url, erp.URL, `
  refresh: {steps: [{name: refresh, backend: cache}]}
sources:
  often: {kind: schedule, cron: "* * * * * *", flow: refresh}`))
	run(hub, "orders", `{"store": "007"}`)
	db.exec(`UPDATE units SET name = 'crate'`)
	hub.AwaitEvents("lookups.refreshed", len(hub.EventsOf("lookups.refreshed"))+1)
	run(hub, "orders", `{"store": "007"}`)
	wantLastBody(t, erp, `["Centro",0.20,"crate"]`)
}

func TestARepeatHasTheSameBytesAfterAKillAndAChangedMap(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]string{"alone": "", "batch": "batch: {size: 2, wait: 1h},", "chunks": "for_each: {items: '.lines[]', size: 1},"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var back atomic.Bool
			db, erp := newShop(t, catalogue), hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
				if !back.Load() {
					hubtest.Hang(w, r, call)
				}
				hubtest.Reply(w, http.StatusOK, "{}")
			})
			hub := startWithLookups(t, withLookups(db.url, erp.URL, `
  priced:
    steps:
      - {name: erp, backend: erp, when: 'lookup("units"; 1).name == "box"', `+keys+`
         body: '{rate: lookup("rates"; "a"), other: (try lookup("rates"; "b") catch "none")}',
         compensate: {path: /undo, body: '[lookup("rates"; "a"), lookup("units"; 2).name]'}}`))
			sent := hub.SendAll("priced", `{"lines": [1]}`, `{"lines": [2]}`)
			hubtest.Eventually(t, "both are called", func() bool { return strings.Count(fmt.Sprint(erp.Calls()), `"rate"`) == 2 })
			hub.Kill()
			before := len(erp.Calls())
			db.exec(`UPDATE rates SET rate = 9; INSERT INTO rates VALUES ('b', 8); UPDATE units SET code = 2`)
			back.Store(true)
			hub.Start()
			hub.AwaitCompleted("priced", 2)
			const want = `{"other":"none","rate":0.10}`
			if repeats := fmt.Sprint(erp.Calls()[before:]); strings.Count(repeats, want) != 2 {
				t.Fatalf("the repeats are %s", repeats)
			}
			for _, event := range hub.Message(sent[0].Number).Events {
				if event.Type == "step.started" && string(event.Request.Body) != want {
					t.Errorf("the history shows the request %s", event.Request.Body)
				}
			}
			hub.Act(hubtest.MessagePath(sent[0].Number, "/cancel"), "")
			hub.AwaitState(sent[0].Number, domain.Cancelled)
			wantLastBody(t, erp, `[0.10,"box"]`)
			command(t, hub, 0, "verify", "--database", hub.Database)
		})
	}
}

func TestMessagesWaitForALookupAndOthersPass(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, catalogue), refusing(t)
	proxy := pgtest.Proxy(t, db.url)
	proxy.Cut()
	hub := startWithLookups(t, "pools: {default: {workers: 2}}"+withLookups(proxy.URL(), erp.URL, `
  lenient: {steps: [{name: erp, backend: erp, when: 'try lookup("rates"; "a") catch false'}]}
  hurried: {deadline: 300ms, steps: [{name: erp, backend: erp, body: 'lookup("rates"; "a")'}]}
  plain: {steps: [{name: erp, backend: erp}]}`))
	waiting := append(hub.SendAll("orders", `{"store": "007"}`, `{"store": "007"}`, `{"store": "007"}`), hub.SendAll("lenient", "{}")...)
	for _, sent := range waiting {
		hubtest.WantText(t, hub.AwaitReason(sent.Number, domain.WaitBackend).Detail, "lookup rates cannot be loaded")
	}
	run(hub, "plain", "{}")
	hub.AwaitEntry(hub.Send("hurried", "{}"), domain.KindExpired)
	proxy.Restore()
	hub.AwaitCompleted("orders", 3)
	hub.AwaitCompleted("lenient", 1)
	hub.WantNoEvents("step.failed", "step.skipped", "backend.suspended")
}

func TestCheckAndTryKnowLookups(t *testing.T) {
	t.Parallel()
	const nowhere = "127.0.0.1:1"
	hub := hubtest.New(t, withLookups("postgres://"+nowhere+"/shop", "http://"+nowhere, `
  wrong:
    id: lookup("stores"; .a)
    result: lookup("stores"; .a)
    steps:
      - {name: a, backend: erp, path: '/\(lookup("storse"; .a))', body: 'lookup(.name; .a)', ok_if: 'lookup("stores"; .a)'}
      - {name: b, backend: cache, lookups: [nothing]}`))
	hub.WriteFile("stores.csv", stores+"007;Norte\r\n")
	hubtest.WantText(t, command(t, hub, 1, "check"), "line 3 repeats an earlier key", "id: lookup is available only", "result: cannot use lookup",
		`did you mean "stores"`, "must be fixed text", "ok_if: cannot use lookup", `"nothing"`)

	hub.WriteFile("stores.csv", stores)
	hub.WriteFile("millrace.yaml", withLookups("postgres://"+nowhere+"/shop", "http://"+nowhere, ""))
	hub.WriteFile("order.json", `{"store": "007"}`)
	hubtest.WantText(t, command(t, hub, 0, "try", "orders", "order.json"), "needs lookup")
	hub.WriteFile("rates.json", "\ufeff"+`[{"code": "a", "rate": 1.25}]`)
	hub.WriteFile("units.csv", "code,name\n1,bag\n")
	hubtest.WantText(t, command(t, hub, 0, "try", "orders", "order.json", "--json", "--lookup", "rates=rates.json", "--lookup", "units=units.csv"), `["Centro",2.50,"bag"]`)
}

func TestARefreshReachesEveryNode(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, catalogue), refusing(t)
	config := withLookups(db.url, erp.URL, refreshingFlows)
	first := startWithLookups(t, config)
	second := first.Beside(config)
	second.WriteFile("stores.csv", stores)
	second.Start()
	hubtest.AwaitBalance(first, second)
	const each = 80 // enough to fall on the shards of both
	for round, want := range []string{`["Centro",0.20,"box"]`, `["Centro",0.6,"box"]`} {
		first.SendAll("orders", slices.Repeat([]string{`{"store": "007"}`}, each)...)
		first.AwaitCompleted("orders", int64(each*(round+1)))
		for _, call := range erp.Calls()[each*round:] {
			if call.Body != want {
				t.Fatalf("a call has %s, want %s", call.Body, want)
			}
		}
		run(second, "changed", "{}")
	}
}
