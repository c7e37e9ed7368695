package streams_test

import (
	"fmt"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

// newShop makes a sender's database, which the hub reaches through a proxy.
func newShop(t *testing.T, schema, settings string) (database, sender) {
	url := pgtest.Database(t)
	shop, proxy := connect(t, url), pgtest.Proxy(t, url)
	shop.run(schema)
	return shop, sender{
		settings: fmt.Sprintf("url: %q, poll: 50ms, %s", proxy.URL(), settings),
		cut:      proxy.Cut, restore: proxy.Restore, silence: proxy.Silence,
	}
}

const flagTable = `CREATE TABLE outbox (id bigserial PRIMARY KEY, doc text, flag char(1) NOT NULL DEFAULT 'N')`

func flagShop(t *testing.T) (database, sender) {
	shop, s := newShop(t, flagTable, "kind: table, table: outbox, flag: flag, payload: doc")
	s.write = func(bodies ...string) { shop.run(`INSERT INTO outbox (doc) SELECT unnest($1::text[])`, bodies) }
	s.awaitDrained = func() { shop.await(`SELECT count(*) FROM outbox WHERE flag = 'N'`, "0") }
	return shop, s
}

func flagSender(t *testing.T) sender {
	_, s := flagShop(t)
	s.idForm = `2@\d+`
	return s
}

func debeziumShop(t *testing.T) (database, sender) {
	shop, s := newShop(t, `CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
		aggregatetype varchar(255) DEFAULT 'order', aggregateid varchar(255) DEFAULT '17', type varchar(255) DEFAULT 'created', payload jsonb)`,
		"kind: table, table: public.outbox, layout: debezium")
	s.write = func(bodies ...string) {
		shop.run(`INSERT INTO outbox (payload) SELECT unnest($1::text[])::jsonb`, bodies)
	}
	s.awaitDrained = func() { shop.await(`SELECT count(*) FROM outbox`, "0") }
	return shop, s
}

func debeziumSender(t *testing.T) sender {
	_, s := debeziumShop(t)
	s.idForm = `[-0-9a-f]{36}`
	return s
}

const flags = `SELECT string_agg(flag, '' ORDER BY id) FROM outbox`

func TestEveryNewRowIsTakenOnceEvenIfLateOrCorrected(t *testing.T) {
	t.Parallel()
	shop, s := flagShop(t)
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, s.settings, "group: .customer"))
	late, err := shop.Begin(t.Context())
	must(t, err)
	defer late.Rollback(t.Context()) //nolint:errcheck // it has been committed, unless the test failed
	_, err = late.Exec(t.Context(), `INSERT INTO outbox (doc) VALUES ($1)`, orders(1, 1)[0])
	must(t, err)
	s.write(orders(2, 2)[0], `{"n": 3,`, orders(4, 4)[0])
	shop.await(flags, "YEY")
	hubtest.WantText(t, awaitUnreadable(hub).Place, "outbox, row 3")

	must(t, late.Commit(t.Context()))
	shop.await(flags, "YYEY")
	shop.run(`UPDATE outbox SET doc = $1, flag = 'N' WHERE flag = 'E'`, orders(3, 3)[0])
	shop.await(flags, "YYYY")
	wantOrders(t, hub, erp, 4)

	shop.run(`UPDATE outbox SET doc = $1, flag = 'N' WHERE id = 1`, orders(5, 5)[0])
	wantOrders(t, hub, erp, 5)
}

func TestARowThatTheSenderHoldsStopsNothingAndLosesNoChange(t *testing.T) {
	t.Parallel()
	shop, s := flagShop(t)
	s.write(orders(1, 2)...)
	change, err := shop.Begin(t.Context())
	must(t, err)
	defer change.Rollback(t.Context()) //nolint:errcheck // it has been committed, unless the test failed
	_, err = change.Exec(t.Context(), `UPDATE outbox SET doc = $1 WHERE id = 1`, orders(4, 4)[0])
	must(t, err)
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, s.settings, "group: .customer"))
	shop.await(flags, "NY")
	s.write(orders(3, 3)...)
	shop.await(flags, "NYY")
	must(t, change.Commit(t.Context()))
	shop.await(flags, "YYY")
	wantOrders(t, hub, erp, 4)
	hub.WantNoEvents("message.duplicate")
}

func TestAWholeRowKeepsItsDigitsUnderAwkwardNames(t *testing.T) {
	t.Parallel()
	const table = `"Sales Office"."Out""box; --"`
	shop, s := newShop(t, `CREATE SCHEMA "Sales Office"; CREATE TYPE mark AS ENUM ('N', 'Y', 'E');
		CREATE TABLE `+table+` ("order" bigint, r text, "100%" numeric, t jsonb, "Is $1" mark, PRIMARY KEY ("order", r)) PARTITION BY LIST (r);
		CREATE TABLE a PARTITION OF `+table+` FOR VALUES IN ('007');
		CREATE TABLE b PARTITION OF `+table+` DEFAULT;
		INSERT INTO `+table+` VALUES (9007199254740993, '007', 0.123456789012345678, '{"a": 19.90}', 'N'), (1, 'x', 0, null, null), (2, 'x', 19.90, null, 'N')`,
		`kind: table, table: 'Sales Office.Out"box; --', flag: Is $1, order_by: [order]`)
	erp := hubtest.NewBackend(t, nil)
	hubtest.Start(t, sourceTo(erp, s.settings, `group: '"all"'`))
	want(t, "delivered", bodiesOf(erp.AwaitCalls(2)),
		`{"order":2,"r":"x","100%":19.90,"t":null}`, `{"order":9007199254740993,"r":"007","100%":0.123456789012345678,"t":{"a": 19.90}}`)
	shop.await(`SELECT string_agg(coalesce("Is $1"::text, '-'), '' ORDER BY "order") FROM `+table, "-YY")
}

func TestDebeziumsColumnsAreHeaders(t *testing.T) {
	t.Parallel()
	shop, s := debeziumShop(t)
	shop.run(`ALTER TABLE outbox ADD traceparent text;
		INSERT INTO outbox (payload, traceparent) VALUES ('{}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'), (null, null)`)
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, s.settings, `keep_headers: [aggregateid, type], group: '$headers.type + $headers.aggregateid'`))
	hubtest.WantText(t, erp.AwaitCalls(1)[0].Header.Get("Traceparent"), "0af7651916cd43dd8448eb211c80319c")
	hubtest.AwaitItem(hub, "/v1/messages", func(m wire.Message) bool { return m.Group == "created17" })
	hubtest.WantText(t, awaitUnreadable(hub).Cause, "null")
	s.awaitDrained()
}

func TestARowTooLargeForTheInboxIsNotDeleted(t *testing.T) {
	t.Parallel()
	shop, s := debeziumShop(t)
	shop.run(`INSERT INTO outbox (payload) VALUES (to_jsonb(repeat('x', 17 << 20))), ('{}')`)
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, s.settings, ""))
	hubtest.WantText(t, awaitUnreadable(hub).Cause, "16 MiB")
	shop.await(`SELECT string_agg(jsonb_typeof(payload), ',') FROM outbox`, "string")
}

func TestXMLInATextColumnIsNotDecodedTwice(t *testing.T) {
	t.Parallel()
	_, s := flagShop(t)
	s.write(`<?xml version="1.0" encoding="ISO-8859-1"?><Order><customer>João</customer></Order>`)
	hub := hubtest.Start(t, sourceTo(hubtest.NewBackend(t, nil), s.settings+", content_type: text/xml", "group: .Order.customer"))
	message := hubtest.AwaitItem(hub, "/v1/messages", func(wire.Message) bool { return true })
	want(t, "the group", []string{message.Group}, "João")
}

func TestDoctorFindsWhatKeepsRowsFromBeingMarked(t *testing.T) {
	t.Parallel()
	shop, s := flagShop(t)
	config := sourceTo(hubtest.NewBackend(t, nil), s.settings, "")
	hub := hubtest.New(t, config)
	hubtest.WantText(t, doctor(t, hub, strings.Replace(config, "flag: flag", "flag: FLAG", 1)), "no column FLAG", "id, doc, flag")
	hubtest.WantText(t, doctor(t, hub, strings.Replace(config, "flag: flag", "flag: id", 1)), "FAIL source shop", "bigint")
	shop.run(`ALTER TABLE outbox DROP CONSTRAINT outbox_pkey`)
	hubtest.WantText(t, doctor(t, hub, config), "no primary key")
	shop.run(`REVOKE UPDATE ON outbox FROM CURRENT_USER`)
	hubtest.WantText(t, doctor(t, hub, config), `GRANT SELECT, UPDATE ("flag")`)
}
