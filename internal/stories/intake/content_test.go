package intake

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestNumbersKeepEveryDigit(t *testing.T) {
	hub, erp := start(t, `
  orders:
    id: .id
    group: .store
    steps:
      - name: deliver
        backend: erp
        path: /orders/\(.id)
        query: {rate: .rate}
        headers: {X-Amount: .amount}
        body: '[.id, $id, $group, .amount, .rate, .id + 1, .rate * 10]'
`)
	const store = "123456789012345678901234567890"
	ids := []int64{9007199254740992, 9007199254740993}
	for i, id := range ids {
		document := fmt.Sprintf(`{"id":%d,"store":%s,"amount":19.90,"rate":0.123456789012345678}`, id, store)
		number := receipts(t, hub.Post("orders", document), wire.Accepted)[0].Number
		m := hub.AwaitState(number, domain.Completed)
		call := erp.Calls()[i]
		got := strings.Join([]string{call.Path, call.Query, call.Header.Get("X-Amount"), call.Body}, " ")
		want := fmt.Sprintf(`/orders/%d rate=0.123456789012345678 19.90 [%[1]d,"%[1]d","%s",19.90,0.123456789012345678,%d,1.23456789012345678`, id, store, id+1)
		if !strings.HasPrefix(got, want) {
			t.Errorf("the call is %s, want %s", got, want)
		}
		if m.ID != fmt.Sprint(id) || m.Group != store || string(m.Events[0].Document.Body) != document {
			t.Errorf("the hub shows id %s, group %s and %s", m.ID, m.Group, m.Events[0].Document.Body)
		}
	}
}

func TestNDJSONAsEditorsSaveIt(t *testing.T) {
	hub, erp := start(t, "  notes: {id: .id, group: '\"all\"', steps: *deliver}\n")
	documents := []string{`{"id": 1}`, `{"id": 2, "text": "` + strings.Repeat("x", 200<<10) + `"}`, `{"z": "\u0000 <&>", "id": 3}`}
	body := "\ufeff" + documents[0] + "\r\n\r\n" + documents[1] + "\r\n \t\n" + documents[2]
	receipts(t, hub.Post("notes", body, contentType, "Application/X-NDJSON; charset=UTF-8"), wire.Accepted, wire.Accepted, wire.Accepted)
	wantBodies(t, erp, documents...)
	if got := erp.Calls()[0].Header.Get(contentType); got != jsonType {
		t.Errorf("a line was delivered as %s", got)
	}
	receipts(t, hub.Post("notes", "\ufeff"+documents[0]), wire.Duplicate)
}

func TestXMLIsReadInItsEncodingAndPassedOnUnchanged(t *testing.T) {
	hub, erp := start(t, `
  orders:
    id: .order["@id"]
    group: .order.city
    arrays: [line]
    steps:
      - {name: deliver, backend: erp}
      - {name: map, backend: erp, body: '[.order.city, .order.line]'}
`)
	const content = `<o:order xmlns:o="urn:orders" id="%d"><o:city>%s</o:city><line unit="kg">1.50</line></o:order>`
	for i, c := range []struct{ contentType, declaration, city string }{
		{xmlType, `<?xml version="1.0" encoding="ISO-8859-1"?>`, "S\xe3o Jos\xe9"},
		{"text/xml; charset=iso-8859-1", "", "S\xe3o Jos\xe9"},
		{xmlType, "\ufeff", "São José"},
		{xmlType, "", "S&#227;o <![CDATA[José]]>"},
	} {
		document := c.declaration + fmt.Sprintf(content, i, c.city)
		m := hub.AwaitState(hub.Send("orders", document, contentType, c.contentType), domain.Completed)
		passed, mapped := erp.Calls()[2*i], erp.Calls()[2*i+1]
		if m.Group != "São José" || passed.Body != document || passed.Header.Get(contentType) != c.contentType ||
			mapped.Body != `["São José",[{"#text":"1.50","@unit":"kg"}]]` {
			t.Errorf("%q: group %q, calls %q and %q", document, m.Group, passed, mapped.Body)
		}
	}
}

func TestSplitMakesAMessageOfEachPart(t *testing.T) {
	hub, erp := start(t, "  orders: {split: '.orders[]', id: .id, group: .customer, steps: *deliver}\n")
	const first, second, third = `{"id":1,"customer":"a","total":19.90}`, `{"id":2,"customer":"a"}`, `{"id":3,"customer":"a"}`
	wantProblem(t, hub.Post("orders", `{"orders":[`+first+`,{"customer":"a"}]}`), http.StatusUnprocessableEntity, "message 2")
	wantProblem(t, hub.Post("orders", `{"order":[`+first+`]}`), http.StatusUnprocessableEntity, "split")
	receipts(t, hub.Post("orders", `{"orders":[]}`))
	wantAccepted(t, hub, 0)
	receipts(t, hub.Post("orders", `{"orders":[`+first+`,`+second+`]}`), wire.Accepted, wire.Accepted)
	receipts(t, hub.Post("orders", lines(`{"orders":[`+second+`]}`, `{"orders":[`+third+`]}`), contentType, ndjsonType), wire.Duplicate, wire.Accepted)
	wantBodies(t, erp, first, second, third)
}

func TestOnlyListedHeadersAreKept(t *testing.T) {
	hub, erp := start(t, "  notes: {keep_headers: [X-Store, X-Absent], steps: [{name: deliver, backend: erp, body: '$headers'}]}\n")
	hub.Act("/v1/flows/notes/pause", "")
	number := hub.Send("notes", "{}", "x-store", "São Paulo", "X-Other", "private", "Cookie", "private")
	hub.Kill()
	hub.Start()
	hub.Act("/v1/flows/notes/resume", "")
	wantBodies(t, erp, `{"X-Store":"São Paulo"}`)
	if shown := hub.Do(http.MethodGet, hubtest.MessagePath(number, ""), "").Body; strings.Contains(string(shown), "private") {
		t.Errorf("another header was kept: %s", shown)
	}
}

func TestTheSendersTraceGoesOn(t *testing.T) {
	hub, erp := start(t, "  notes: {steps: *deliver}\n")
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	for i, c := range []struct {
		traceparent string
		continued   bool
	}{
		{"00-" + trace + "-" + span + "-01", true},
		{"00-" + trace + "-0000000000000000-01", false},
		{"nonsense", false},
		{"", false},
	} {
		m := hub.AwaitState(hub.Send("notes", "{}", "traceparent", c.traceparent, "tracestate", "shop=1"), domain.Completed)
		header := erp.Calls()[i].Header
		parts := strings.Split(header.Get("traceparent"), "-")
		if len(parts) != 4 || parts[1] != m.TraceID || len(m.TraceID) != 32 || parts[2] == span || (m.TraceID == trace) != c.continued {
			t.Errorf("after %q the trace is %s, and the call has %v", c.traceparent, m.TraceID, parts)
		}
		if (header.Get("tracestate") == "shop=1") != c.continued {
			t.Errorf("after %q the call's tracestate is %q", c.traceparent, header.Get("tracestate"))
		}
	}
}
