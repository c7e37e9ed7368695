package commands_test

import (
	"strings"
	"testing"

	"millrace/handlers/trial"
	"millrace/internal/hubtest"
)

func TestCheckLocatesEveryMistake(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.exits(1, "check").says("--config")
	sh.write("millrace.yaml", flowTo("http://erp.invalid", "id: .n"))
	sh.run("check").says("valid, with 1 flow and 1 backend")
	sh.write("bad.yaml", "flows:\n  orders:\n    grop: .customer\n    id: '.a |'\n")
	sh.exits(1, "check", "--config", "millrace.yaml", "--config", "bad.yaml").says("bad.yaml:3:", "group", "bad.yaml:4:", "fix:")
}

func TestInitWritesAWorkingConfigurationOnce(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("init").says("millrace serve --config millrace.yaml")
	erp := sh.start("demo", "erp", "--listen", "127.0.0.1:0")
	hub := hubtest.New(t, read(t, sh.folder, "millrace.yaml"))
	hub.Env = []string{"ERP_URL=" + erp.url()}
	hub.Start()
	shellAt(t, hub).piping(`{"orderNr": 1, "customer": "Lucia"}`).run("send", "orders", "-", "--wait").says("1 completed")
	erp.await(`booked as 1\n.*Lucia`)

	sh.write("millrace.yaml", "mine")
	sh.exits(1, "init").says("exists already")
	if got := read(t, sh.folder, "millrace.yaml"); got != "mine" {
		t.Errorf("the file now holds %q", got)
	}
}

const trialFlows = `
backends:
  erp: {url: "${ERP}"}
flows:
  orders:
    id: .n
    group: .customer
    order: {by: .n, mode: sequence}
    keep_headers: [X-Store]
    steps:
      - {name: tax, backend: erp, path: '/tax/\(.customer)', body: '{sum: (.price + 0.20)}', ok_if: .total > 0, compensate: {path: '/cancel/\($key)'}}
      - {name: gift, backend: erp, when: .price > 100}
      - {name: book, backend: erp, body: '{total: $steps.tax.total, gift: $steps.gift, store: $headers["X-Store"]}'}
  lists:
    steps:
      - {name: parts, backend: erp, for_each: {items: '.items[]', size: 2}}
      - {name: pooled, backend: erp, body: '{count: (.items | length)}', batch: {size: 50}}
`

func trialShell(t *testing.T) (shell, *hubtest.Backend) {
	sh, erp := newShell(t), hubtest.NewBackend(t, nil)
	sh.env = []string{"ERP=" + erp.URL}
	sh.write("millrace.yaml", trialFlows)
	return sh, erp
}

func TestTryShowsRequestsAndCallsNothing(t *testing.T) {
	t.Parallel()
	sh, erp := trialShell(t)
	order := sh.write("order.json", `{"n": 7, "customer": "Ana Lú", "price": 0.10}`)
	sh.run("try", "orders", order).says("id 7 group Ana Lú sequence 7", "POST /tax/Ana%20L%C3%BA", `"sum": 0.30`,
		"To undo step tax", "skipped: its `when` is false", "needs the reply of step tax")
	sh.run("try", "orders", order, "--reply", "tax="+sh.write("tax.json", `{"total": 1.50}`), "-H", "X-Store=north").
		says(`"total": 1.50`, `"gift": null`, `"store": "north"`).omits("needs the reply")
	sh.exits(1, "try", "orders", order, "--reply", "tax="+sh.write("zero.json", `{"total": 0}`)).says("FAILS: ok_if")
	sh.exits(1, "try", "orders", order, "--reply", "vat=tax.json").says("has only: tax, gift, book")
	sh.exits(1, "try", "order", order).says("lists, orders")
	sh.piping(`{"n": 1, "customer": "a"}`).exits(1, "try", "orders", "-").says("FAILS: body", "1 of 1 message would fail")
	sh.piping(`{"n": 1, "customer": "a", "price": 1}`+"\n"+`{"n": 2}`).exits(1, "try", "orders", "-").says("stdin: line 2: group")
	if calls := erp.Calls(); len(calls) > 0 {
		t.Errorf("the backend had %v", calls)
	}
}

func TestTryShowsTheChunksAndBatchesThatTheHubSends(t *testing.T) {
	t.Parallel()
	sh, erp := trialShell(t)
	const list = `{"items": [1, 2.50, 3]}`
	tried := jsonLines[trial.Message](sh.piping(list).run("try", "lists", "-", "--json"))[0].Calls
	hubtest.Start(t, strings.ReplaceAll(trialFlows, "${ERP}", erp.URL)).Send("lists", list)
	sent := strings.Join(bodies(erp.AwaitCalls(3)), " ")
	if len(tried) != 3 || tried[1].Chunk != 2 || tried[2].Batch != 50 {
		t.Fatalf("tried %+v", tried)
	}
	for i, want := range []string{`[1,2.50]`, `[3]`, `","body":{"count":3}}]`} {
		if got := string(tried[i].Request.Body); !strings.HasSuffix(got, want) || !strings.Contains(sent, want) {
			t.Errorf("try shows %s and the hub sent %s, want %s in both", got, sent, want)
		}
	}
}

func TestAWrongCommandLineExitsTwo(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.env = []string{"MILLRACE_HUB=" + hubtest.NewBackend(t, nil).URL}
	for want, args := range map[string][]string{
		"Did you mean":             {"inbo"},
		"unknown flag":             {"flows", "--flaw"},
		"GROUP is missing":         {"groups", "skip", "orders"},
		"one argument too many":    {"inbox", "retry", "17", "--yes"},
		"--flow is empty":          {"inbox", "discard", "--flow", "", "--yes"},
		"not a message's number":   {"explain", "A-17"},
		"--hub is not a URL":       {"flows", "--hub", "hub.invalid:8080"},
		"--limit must be":          {"messages", "--limit", "5000"},
		"--reply needs --happened": {"messages", "resolve", "1", "--reply", "x.json"},
	} {
		sh.exits(2, args...).says(want, "--help")
	}
}
