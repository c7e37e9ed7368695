package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
)

// outbox is one layout of a sender's table, filled from the table "documents".
type outbox struct{ name, settings, create, fill string }

var outboxes = []outbox{
	{
		"a flagged table, whole rows", "kind: table, table: outbox, flag: flag",
		`CREATE TABLE outbox (id text PRIMARY KEY, "group" text, seq bigint, pad text, flag char(1) DEFAULT 'N')`,
		`INSERT INTO outbox SELECT doc->>'id', doc->>'group', (doc->>'seq')::bigint, doc->>'pad' FROM documents`,
	},
	{
		"a flagged table, a payload column", "kind: table, table: outbox, flag: flag, payload: doc",
		`CREATE TABLE outbox (id bigserial PRIMARY KEY, doc json, flag char(1) DEFAULT 'N'); CREATE INDEX ON outbox (id) WHERE flag = 'N'`,
		`INSERT INTO outbox (doc) SELECT doc FROM documents`,
	},
	{
		"the Debezium layout", "kind: table, table: outbox, layout: debezium",
		`CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload json)`,
		`INSERT INTO outbox SELECT gen_random_uuid(), 'order', doc->>'group', 'created', doc FROM documents`,
	},
	{
		"a watermill-sql topic", "kind: watermill, topic: outbox",
		`CREATE TABLE watermill_outbox ("offset" bigserial, uuid varchar(36), payload json, metadata json, transaction_id xid8, PRIMARY KEY (transaction_id, "offset"))`,
		`INSERT INTO watermill_outbox (uuid, payload, metadata, transaction_id) SELECT gen_random_uuid(), doc, '{}', pg_current_xact_id() FROM documents`,
	},
}

// sources drains a backlog in files, and in tables of each layout, beside the same messages sent in bulk. The sender's database is on the hub's server.
func sources(l *lab) {
	t := bulk("bench", 0, l.scaled(120_000))
	overHTTP := func() float64 {
		s := newSink(0)
		defer s.close()
		h := l.millrace(configuration(s, 64, flow("bench", "", plainStep)))
		defer h.kill()
		return h.deliver(s, t)
	}
	// Each lap has its own yardstick, since the machine's speed drifts.
	hold := func(name string, lap func() (float64, string)) {
		share, figures := medianLap(l, func() (float64, string) {
			inBulk := overHTTP()
			rate, cost := lap()
			return rate / inBulk, fmt.Sprintf("%.0f/s  %s", rate, cost)
		})
		l.target(name, share >= 0.8, "80%", "%.0f%% of HTTP in bulk, %s", 100*share, figures)
	}
	ndjson, csv, rows := []byte{}, []byte("id,group,seq,pad\n"), t
	for i := range t.count {
		ndjson = append(t.appendMessage(ndjson, i), '\n')
		csv = fmt.Appendf(csv, "m-%d,g-%d,%d,%s\n", i, i%t.groups, i/t.groups, t.padOf(i))
	}
	rows.allText = true
	hold("a file of NDJSON", func() (float64, string) { return drainFile(l, t, "orders.ndjson", ndjson) })
	hold("a file of CSV", func() (float64, string) { return drainFile(l, rows, "orders.csv", csv) })
	for _, o := range outboxes {
		hold(o.name, func() (float64, string) { return o.drain(l, t) })
	}
}

func drainFile(l *lab, t traffic, name string, content []byte) (float64, string) {
	folder := must(os.MkdirTemp(l.folder, "incoming"))
	s := newSink(0)
	defer s.close()
	source := fmt.Sprintf("sources: {shop: {flow: bench, kind: folder, url: %q, marker: .done, poll: 20ms}}\n", folder)
	h := l.millrace(configuration(s, 64, flow("bench", "", plainStep)) + source)
	defer h.kill()
	check(os.WriteFile(filepath.Join(folder, name), content, 0o644))
	return h.costOf(s, t, func() { check(os.WriteFile(filepath.Join(folder, name+".done"), nil, 0o644)) })
}

func medianLap(l *lab, lap func() (figure float64, remark string)) (float64, string) {
	figures, remarks := make([]float64, l.runs), map[float64]string{}
	for i := range figures {
		figure, remark := lap()
		figures[i], remarks[figure] = figure, remark
	}
	return median(figures), remarks[median(figures)]
}

// costOf times traffic from start until the sink has all of it.
func (h *hub) costOf(s *sink, t traffic, start func()) (rate float64, cost string) {
	before, arrivals := h.usage(), s.expect(t)
	start()
	arrivals.await(h.lab)
	rate = perSecond(t.count, time.Since(arrivals.began))
	h.awaitCompleted(t.flow, t.count, time.Minute)
	after, count := h.usage(), time.Duration(t.count)
	return rate, fmt.Sprintf("µs: hub %d pg %d", ((after.hub - before.hub) / count).Microseconds(), ((after.postgres - before.postgres) / count).Microseconds())
}

func (o outbox) drain(l *lab, t traffic) (float64, string) {
	l.sql("postgres", "DROP DATABASE IF EXISTS shop WITH (FORCE)", "CREATE DATABASE shop")
	l.sql("shop", o.create, "CREATE UNLOGGED TABLE documents (doc json)")
	s := newSink(0)
	defer s.close()
	source := fmt.Sprintf("sources: {shop: {flow: bench, url: %q, %s}}\n", l.url("shop"), o.settings)
	h := l.millrace(configuration(s, 64, flow("bench", "", plainStep)) + source)
	defer h.kill()
	h.act("/v1/sources/shop/suspend")
	conn := must(pgx.Connect(l.ctx, l.url("shop")))
	defer conn.Close(l.ctx)
	must(conn.CopyFrom(l.ctx, pgx.Identifier{"documents"}, []string{"doc"}, pgx.CopyFromSlice(t.count, func(i int) ([]any, error) {
		return []any{t.appendMessage(nil, i)}, nil
	})))
	l.sql("shop", o.fill, "DROP TABLE documents")
	return h.costOf(s, t, func() { h.act("/v1/sources/shop/resume") })
}
