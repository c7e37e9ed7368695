package kinds

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
)

const accounts = `CREATE TABLE accounts (name text PRIMARY KEY, balance numeric NOT NULL CHECK (balance >= 0));
	INSERT INTO accounts VALUES ('ana', 100.00)`

const balance = `SELECT balance FROM accounts`

// payments debits an account, in a way that neither a repeat nor a needless undo would go unnoticed.
func payments(database, erp, settings, flow string) string {
	return fmt.Sprintf(`
backends:
  db: {kind: sql, url: %q, %s}
  erp: {url: %q}
flows:
  pay:
    %s
    steps:
      - name: debit
        backend: db
        statement: UPDATE accounts SET balance = balance - @amount WHERE name = 'ana' RETURNING balance
        params: {amount: .amount}
        compensate:
          statement: UPDATE accounts SET balance = balance + @amount WHERE name = 'ana'
          params: {amount: .amount}
      - {name: erp, backend: erp, body: '{order: ., left: $steps.debit[0].balance}'}
`, database, settings, erp, flow)
}

func statements(database string, byFlow map[string]string) string {
	config := fmt.Sprintf("backends:\n  db: {kind: sql, url: %q, %s}\nflows:\n", database, quick)
	for flow, keys := range byFlow {
		config += fmt.Sprintf("  %s:\n    steps:\n      - name: sql\n        backend: db\n        %s\n", flow, strings.ReplaceAll(keys, "\n", "\n        "))
	}
	return config
}

func TestRowsAreTheReplyWithEveryDigit(t *testing.T) {
	t.Parallel()
	db := newShop(t, accounts)
	hub := hubtest.Start(t, statements(db.url, map[string]string{"echo": `statement: >-
  SELECT @big::numeric AS big, @id::bigint AS id, @text::text AS text, @empty::text AS empty, @none::int AS none, @yes::bool AS yes,
  @doc::jsonb AS doc, 'NaN'::numeric AS nan, timestamptz '2026-03-01 10:00:00.5-03' AS at, 'a@b' AS plain, balance FROM accounts
params: {big: .big, id: .id, text: .text, empty: '""', none: .absent, yes: true, doc: .doc}`}))
	number := hub.Send("echo", `{"big": 12345678901234567890.1234567890123456780, "id": 9007199254740993, "text": "'); DROP TABLE accounts; -- é", "doc": {"a": [1.10]}}`)
	const want = `[{"big":12345678901234567890.1234567890123456780,"id":9007199254740993,"text":"'); DROP TABLE accounts; -- é","empty":"","none":null,` +
		`"yes":true,"doc":{"a":[1.10]},"nan":"NaN","at":"2026-03-01T13:00:00.5Z","plain":"a@b","balance":100.00}]`
	if got := replies(hub.AwaitState(number, domain.Completed), "step.succeeded"); got[0] != want {
		t.Errorf("the reply is\n%s, want\n%s", got[0], want)
	}
	db.want(`SELECT to_regclass('millrace_calls')`, "") // reading leaves nothing behind
	hubtest.WantText(t, command(t, hub, 0, "explain", fmt.Sprint(number), "--hub", hub.URL()), "SQL statement: SELECT @big")
}

func TestAWriteWhoseAnswerIsLostHasOneEffect(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, accounts), refusing(t)
	proxy := pgtest.Proxy(t, db.url)
	hub := hubtest.Start(t, payments(proxy.URL(), erp.URL, quick, ""))
	lost := proxy.LoseReply([]byte("COMMIT"))
	m := hub.AwaitState(hub.Send("pay", `{"amount": 0.10}`), domain.Completed)
	<-lost
	db.want(balance, "99.90")
	hubtest.WantText(t, string(hub.EventsOf("step.failed")[0].Data), `"unknown":true`)
	hubtest.WantText(t, replies(m, "step.succeeded")[0], `[{"balance":99.90}]`)
}

func TestTwoCopiesRaceAfterAKill(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "serializable"} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			// The first copy waits inside its COMMIT, which it finishes although its hub has died.
			db, erp := newShop(t, accounts+`;
				CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
				CREATE CONSTRAINT TRIGGER linger AFTER UPDATE ON accounts INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger();
				ALTER ROLE CURRENT_USER SET default_transaction_isolation = '`+isolation+`'`), refusing(t)
			hub := hubtest.Start(t, payments(db.url, erp.URL, "timeout: 5m, "+quick, ""))
			db.exec(`SELECT pg_advisory_lock(1)`)
			number := hub.Send("pay", `{"amount": 60}`)
			db.awaitBlocked(1)
			hub.Kill()
			hub.Start()
			db.awaitBlocked(2)
			db.exec(`SELECT pg_advisory_unlock(1)`)
			hub.AwaitState(number, domain.Completed)
			db.want(balance, "40.00")
			hubtest.WantText(t, erp.Calls()[0].Body, `"left":40.00`)
		})
	}
}

func TestSQLIsCompensatedAndWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, accounts), refusing(t)
	proxy := pgtest.Proxy(t, db.url)
	hub := hubtest.Start(t, payments(proxy.URL(), erp.URL, quick, ""))
	hub.AwaitState(hub.Send("pay", `{"amount": 1}`), domain.Completed)
	proxy.Cut()
	good, bad := hub.Send("pay", `{"amount": 2}`), hub.Send("pay", `{"amount": 4, "note": "refuse"}`)
	hub.AwaitBackend("db", domain.BackendIsSuspended)
	proxy.Restore()
	hub.AwaitState(good, domain.Completed)
	hub.AwaitEntry(bad, domain.KindRejected)
	hub.AwaitEvents("compensation.succeeded", 1)
	db.want(balance, "97.00")
	hubtest.WantText(t, hub.AwaitEntry(hub.Send("pay", `{"amount": 1000}`), domain.KindRejected).Cause, "23514", "accounts_balance_check")
}

func TestAnUndoOfAWriteThatNeverCommittedChangesNothing(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, accounts), refusing(t)
	hub := hubtest.Start(t, payments(db.url, erp.URL, "timeout: 5m, "+quick, ""))
	holder := db.session()
	holder.exec(`BEGIN; SELECT FROM accounts FOR UPDATE`)
	number := hub.Send("pay", `{"amount": 10}`)
	db.awaitBlocked(1)
	hub.Act("/v1/backends/db/suspend", "")
	hub.Kill()
	hub.Start()
	hub.Act(hubtest.MessagePath(number, "/cancel"), "")
	hub.Act("/v1/backends/db/resume", "")
	db.awaitBlocked(2) // the compensation does not pass the call that it undoes
	holder.exec(`COMMIT`)
	hub.AwaitState(number, domain.Cancelled)
	db.want(balance, "100.00")
	db.want(`SELECT count(*) FROM millrace_calls WHERE undone`, "1")
}

func TestSQLStatesHaveClasses(t *testing.T) {
	t.Parallel()
	db := newShop(t, `CREATE FUNCTION fail(state text) RETURNS void LANGUAGE plpgsql AS 'BEGIN RAISE USING ERRCODE = state; END'`)
	hub := hubtest.Start(t, strings.Replace(statements(db.url, map[string]string{
		"raise": "statement: SELECT fail(@state)\nparams: {state: .state}",
		"huge":  "statement: SELECT repeat('x', 1000) FROM generate_series(1, 20000)",
		"wide":  "statement: SELECT repeat('x', 17000000)",
		"twins": "statement: SELECT 1 AS a, 2 AS a",
		"typo":  "statement: SELECT FROM nowhere",
	}), "after: 2", "after: 5", 1))
	for flow, cause := range map[string]string{"huge": "16 MiB", "wide": "16 MiB", "twins": "two columns", "typo": "nowhere"} {
		hubtest.WantText(t, hub.AwaitEntry(hub.Send(flow, `{}`), domain.KindRejected).Cause, cause)
	}
	for state, kind := range map[string]domain.Kind{
		"22012": domain.KindRejected, "P0001": domain.KindRejected, "40P01": domain.KindExhausted, "57014": domain.KindExhausted, "42501": domain.KindExhausted,
	} {
		hubtest.WantText(t, hub.AwaitEntry(hub.Send("raise", `{"state": "`+state+`"}`), kind).Cause, state)
	}
	hub.Send("raise", `{"state": "53100"}`)
	hubtest.WantText(t, hub.AwaitBackend("db", domain.BackendIsSuspended).Cause, "53100")
}

func TestAStatementThatHasNeverWorkedHaltsInTheDatabasesWords(t *testing.T) {
	t.Parallel()
	db := newShop(t, "SELECT")
	hub := hubtest.Start(t, statements(db.url, map[string]string{"typo": "statement: SELECT FROM nowhere"}))
	hub.SendAll("typo", "{}", "{}", "{}")
	halted := hub.AwaitBackend("db", domain.BackendIsHalted)
	hubtest.WantText(t, halted.Cause, "has never worked", "SQLSTATE 42P01")
	db.exec("CREATE TABLE nowhere ()")
	hub.Act("/v1/backends/db/resume", "")
	hub.AwaitCompleted("typo", 2) // the first was refused before the halt
}

func TestAWriteWithoutATableForKeysHalts(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, accounts+`; REVOKE CREATE ON SCHEMA public FROM pg_database_owner, PUBLIC`), refusing(t)
	hub := hubtest.Start(t, payments(db.url, erp.URL, quick, ""))
	number := hub.Send("pay", `{"amount": 1}`)
	hubtest.WantText(t, hub.AwaitBackend("db", domain.BackendIsHalted).Cause, "millrace_calls")
	db.want(balance, "100.00")
	db.exec(`GRANT CREATE ON SCHEMA public TO pg_database_owner`)
	hub.Act("/v1/backends/db/resume", "")
	hub.AwaitState(number, domain.Completed)
	db.want(balance, "99.00")
	db.want(`SELECT string_agg(column_name || ' ' || udt_name, ', ' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_name = 'millrace_calls'`,
		"key text, at timestamptz, reply bytea, changed _text, undone bool")
}

func TestAWrongSignInHaltsAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	const password = "s3cret-of-the-shop"
	db, erp := newShop(t, accounts), refusing(t)
	wrong, _ := url.Parse(db.url)
	wrong.User = url.UserPassword("nobody", password)
	hub := hubtest.Start(t, payments(wrong.String(), erp.URL, quick, ""))
	number := hub.Send("pay", `{"amount": 1}`)
	hub.AwaitBackend("db", domain.BackendIsHalted)
	examined := command(t, hub, 1, "doctor", "--config", hub.ConfigFile, "--database", hub.Database)
	hubtest.WantText(t, examined, "FAIL  backend db", "28000")
	if shown := examined + hub.Output() + string(hub.Do("GET", "/v1/events", "").Body) + string(hub.Do("GET", "/v1/config", "").Body); strings.Contains(shown, password) {
		t.Errorf("the password shows in %s", shown)
	}
	hub.Reload(payments(db.url, erp.URL, quick, ""))
	hub.AwaitState(number, domain.Completed)
	command(t, hub, 0, "doctor", "--config", hub.ConfigFile, "--database", hub.Database)
}

func TestABackendThatChangesKindFailsOldStepsUntilTheyAreRetried(t *testing.T) {
	t.Parallel()
	db, erp := newShop(t, accounts), refusing(t)
	hub := hubtest.Start(t, payments(db.url, erp.URL, quick, ""))
	hub.Act("/v1/flows/pay/pause", "")
	number := hub.Send("pay", `{"amount": 1}`)
	hub.Reload(fmt.Sprintf("backends: {db: {url: %q}, erp: {url: %[1]q}}\nflows: {pay: {steps: [{name: debit, backend: db, path: /debit}]}}", erp.URL))
	hub.Act("/v1/flows/pay/resume", "")
	hubtest.WantText(t, hub.AwaitEntry(number, domain.KindExpression).Cause, "now of kind http")
	hub.Act(hubtest.MessagePath(number, "/retry"), "")
	hub.AwaitState(number, domain.Completed)
	erp.WantPaths("/debit")
}

func TestCheckAndTryKnowTheKinds(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, `
backends:
  db: {kind: sql, url: "postgres://127.0.0.1:1/shop", headers: {A: b}}
  erp: {url: "http://127.0.0.1:1"}
flows:
  pay:
    steps:
      - {name: a, backend: db, path: /x}
      - {name: b, backend: erp, statement: SELECT 1}
      - {name: c, backend: db, statement: "SELECT @one, '@two'", params: {two: $steps.d}}
      - {name: d, backend: db, statement: COMMIT, batch: {size: 2}}
`)
	hubtest.WantText(t, command(t, hub, 1, "check", "--config", hub.ConfigFile),
		"db.headers: does not apply to a backend of kind sql", "[0].path: does not apply", "[0].statement: is missing",
		"[1].statement: does not apply to a backend of kind http", "uses @one, which is not in params", "params.two: reads $steps.d",
		"[3].statement: works on the session", "[3].batch: does not apply")
	hub.WriteFile("millrace.yaml", payments("postgres://127.0.0.1:1/shop", "http://127.0.0.1:1", quick, ""))
	hub.WriteFile("order.json", `{"amount": 1.50}`)
	hubtest.WantText(t, command(t, hub, 0, "try", "pay", "order.json"), "SQL\n", "statement: UPDATE accounts SET balance = balance - @amount", `"amount": 1.50`)
}
