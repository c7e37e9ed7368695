package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const (
	anyStep  = "{name: last, backend: sink, path: /any}"
	mapping  = `'{document: $key, total: ([.lines[] | .quantity * .price] | add | fixed(2)), lines: [.lines[] | {sku, amount: (.quantity * .price)}]}'`
	patience = 10 * time.Minute
)

// breadth times the other things that users do, each small and large.
func breadth(l *lab) {
	s := newSink(0)
	defer s.close()
	h := l.millrace(configuration(s, 64,
		flow("mapped", "", "{name: last, backend: sink, path: /any, body: "+mapping+"}"),
		flow("chunked", "", "{name: last, backend: sink, path: /any, for_each: {items: '.lines[]', size: 100, parallel: 8}, body: '{id: $message.id, lines: .}'}"),
		"xml: {id: .order.id, group: .order.group, arrays: [line], steps: ["+anyStep+"]}",
		flow("waited", "", anyStep), flow("sent", "", anyStep),
		flow("retried", "on_failure: continue,", "{name: last, backend: sink, path: /gate}")))
	defer h.kill()
	done := map[string]int{}
	// measure times work that ends in so many more completed messages of a flow.
	measure := func(what, flow string, count int, work func(first int)) {
		first := done[flow]
		done[flow] += count
		took := timed(func() {
			work(first)
			h.awaitCompleted(flow, done[flow], patience)
		})
		report(fmt.Sprintf("%s, %d messages", what, count), "%.0f/s", perSecond(count, took))
	}
	post := func(what, flow string, count, lines int, document func(i, lines int) []byte, want int, headers ...string) {
		measure(fmt.Sprintf("%s of %d lines", what, lines), flow, count, func(first int) {
			inParallel(64, count, func(i int) error {
				_, err := h.request(http.MethodPost, "/v1/flows/"+flow+"/messages", document(first+i, lines), want, headers...)
				return err
			})
		})
	}
	asJSON := []string{"Content-Type", "application/json"}
	for _, size := range []struct{ count, lines int }{{l.scaled(20_000), 3}, {l.scaled(100), 10_000}} {
		post("jq mapping", "mapped", size.count, size.lines, jsonOrder, http.StatusAccepted, asJSON...)
		post("for_each", "chunked", size.count, size.lines, jsonOrder, http.StatusAccepted, asJSON...)
		post("XML", "xml", size.count, size.lines, xmlOrder, http.StatusAccepted, "Content-Type", "application/xml")
		post("waiting callers", "waited", size.count, size.lines, jsonOrder, http.StatusOK, append(asJSON, "Prefer", "wait=600")...)
	}
	for _, count := range []int{l.scaled(10_000), l.scaled(100_000)} {
		s.refusing.Store(true)
		h.send(bulk("retried", done["retried"], count))
		l.await("all have failed", patience, func() bool { return h.counts("retried").Failed == count })
		h.slowest(fmt.Sprintf("inbox of %d: slowest list", count), 100*time.Millisecond, "/v1/inbox", "/v1/inbox?kind=cleanup", "/v1/inbox/causes")
		s.refusing.Store(false)
		measure("bulk retry, unpaced", "retried", count, func(int) { h.act("/v1/inbox/retry?rate=1000000") })

		file := filepath.Join(l.folder, "orders.ndjson")
		var lines []byte
		for i := range count {
			lines = append(bulk("", 0, 0).appendMessage(lines, done["sent"]+i), '\n')
		}
		check(os.WriteFile(file, lines, 0o644))
		measure("millrace send", "sent", count, func(int) { l.run("send", "--hub", "http://"+h.address, "sent", file) })
	}
}

func jsonOrder(i, lines int) []byte {
	order := fmt.Appendf(nil, `{"id":"m-%d","group":"g-%d","lines":[`, i, i%1000)
	for line := range lines {
		order = fmt.Appendf(order, `{"sku":"sku-%d","quantity":%d,"price":%d.90},`, line, line%7+1, line%500)
	}
	return append(bytes.TrimSuffix(order, []byte(",")), "]}"...)
}

func xmlOrder(i, lines int) []byte {
	order := fmt.Appendf(nil, `<order><id>m-%d</id><group>g-%d</group>`, i, i%1000)
	for line := range lines {
		order = fmt.Appendf(order, `<line sku="sku-%d"><quantity>%d</quantity><price>%d.90</price></line>`, line, line%7+1, line%500)
	}
	return append(order, "</order>"...)
}
