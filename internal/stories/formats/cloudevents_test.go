package formats

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/client"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/protocol"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func newEvent(t *testing.T, source, id, dataType string, data any) event.Event {
	t.Helper()
	e := event.New()
	e.SetType("order.placed")
	e.SetSource(source)
	e.SetID(id)
	if err := e.SetData(dataType, data); err != nil {
		t.Fatal(err)
	}
	return e
}

// publish sends an event with the SDK's client, in the mode that force picks.
func publish(t *testing.T, hub *hubtest.Hub, flow string, force func(context.Context) context.Context, e event.Event) {
	t.Helper()
	sender, err := client.NewHTTP(cehttp.WithTarget(hub.URL() + "/v1/flows/" + flow + "/messages"))
	if err != nil {
		t.Fatal(err)
	}
	if result := sender.Send(force(t.Context()), e); !protocol.IsACK(result) {
		t.Fatal(result)
	}
}

func publishBatch(t *testing.T, hub *hubtest.Hub, flow string, events ...event.Event) hubtest.Response {
	t.Helper()
	request, err := cehttp.NewHTTPRequestFromEvents(t.Context(), hub.URL(), events)
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		t.Fatal(err)
	}
	return hub.Post(flow, string(body), contentType, request.Header.Get(contentType))
}

func TestOneEventIsOneMessageInEveryMode(t *testing.T) {
	hub, erp := start(t, `  orders: {steps: [{name: s, backend: erp}]}`)
	const data = `{"amount":19.90,"nr":9007199254740993}`
	e := newEvent(t, "/shops/são paulo", "pedido nº 1", event.ApplicationJSON, json.RawMessage(data))
	publish(t, hub, "orders", binding.WithForceBinary, e)
	publish(t, hub, "orders", binding.WithForceStructured, e)
	// Other SDKs percent-encode their headers, as the binding says.
	wantStatuses(t, hub.Post("orders", data, "ce-specversion", "1.0", "ce-type", "order.placed",
		"ce-source", "/shops/s%25C3%25A3o%2520paulo", "ce-id", "pedido%20n%C2%BA%201"), wire.Duplicate)
	other := newEvent(t, "/shops/rio", e.ID(), event.ApplicationJSON, json.RawMessage(data))
	wantStatuses(t, publishBatch(t, hub, "orders", e, other), wire.Duplicate, wire.Accepted)
	wantBodies(t, erp, data, data)
	hub.AwaitEvents("message.duplicate", 3)
	if accepted := hub.EventsOf("message.accepted"); len(accepted) != 2 {
		t.Errorf("%d messages were accepted, want 2", len(accepted))
	}
}

func TestEventDataOfAnyTypeIsOneMessage(t *testing.T) {
	hub, erp := start(t, `  orders: {steps: [{name: s, backend: erp, body: '[., $event.id]'}]}`)
	for _, e := range []event.Event{
		newEvent(t, "/s", "xml", event.ApplicationXML, []byte("<a>é</a>")),
		newEvent(t, "/s", "text", event.TextPlain, "a,b\n1,2"),
		newEvent(t, "/s", "none", "", []byte(nil)),
	} {
		publish(t, hub, "orders", binding.WithForceStructured, e)
		publish(t, hub, "orders", binding.WithForceBinary, e)
	}
	hub.AwaitEvents("message.duplicate", 3)
	wantBodies(t, erp, `[{"a":"é"},"xml"]`, `["a,b\n1,2","text"]`, `[null,"none"]`)
}

func TestAttributesGroupAndOutlastARestartUntilErased(t *testing.T) {
	hub, erp := start(t, `
  orders:
    order: {by: $event.sequence, mode: sequence}
    split: .[]
    steps: [{name: s, backend: erp, body: '[., $group, $event.subject, $headers]'}]`)
	numbered := func(sequence int32, id string) event.Event {
		e := newEvent(t, "/s", id, event.ApplicationJSON, []string{id})
		e.SetSubject("Lucia's " + id)
		e.SetExtension("partitionkey", "store-1")
		e.SetExtension("sequence", sequence)
		return e
	}
	second := wantStatuses(t, publishBatch(t, hub, "orders", numbered(2, "b")), wire.Accepted)[0].Number
	hubtest.AwaitItem(hub, "/v1/messages?group=store-1", func(m wire.Message) bool { return m.ID == "/s b" })
	hub.Act("/v1/flows/orders/groups/store-1/pause", "")
	hub.Kill()
	hub.Start()
	publish(t, hub, "orders", binding.WithForceBinary, numbered(1, "a"))
	hub.Act("/v1/flows/orders/groups/store-1/resume", "")
	hub.AwaitState(second, domain.Completed)
	if calls := erp.Calls(); calls[0].Body != `["a","store-1","Lucia's a",{}]` || calls[1].Body != `["b","store-1","Lucia's b",{}]` {
		t.Errorf("the backend got %v", calls)
	}
	hub.Act(hubtest.MessagePath(second, "/erase"), "")
	if log := string(hub.Do(http.MethodGet, "/v1/events", "").Body); strings.Contains(log, "Lucia's b") || !strings.Contains(log, "Lucia's a") {
		t.Errorf("after the erasure of b, the log is %s", log)
	}
}

func TestEventsThatAreNotValidStoreNothing(t *testing.T) {
	hub, _ := start(t, `  orders: {steps: [{name: s, backend: erp}]}`)
	good := newEvent(t, "/s", "1", event.ApplicationJSON, 1)
	wantProblem(t, publishBatch(t, hub, "orders", good, newEvent(t, "/s", strings.Repeat("9", 600), event.ApplicationJSON, 1)),
		http.StatusUnprocessableEntity, "source with its id", "512")
	wantProblem(t, hub.Post("orders", "{}", "ce-specversion", "1.0", "ce-id", "1", "ce-type", "t"), http.StatusBadRequest, "ce-source")
	wantProblem(t, hub.Post("orders", "x", contentType, "application/cloudevents+avro"), http.StatusUnsupportedMediaType, "binary mode")
	wantStatuses(t, hub.Post("orders", "[]", contentType, "application/cloudevents-batch+json"))
	hub.WantNoEvents("message.accepted")
}

func TestAnEventOfPlainTextCanBeEdited(t *testing.T) {
	hub, erp := start(t, `  orders: {steps: [{name: s, backend: erp, body: tonumber}]}`)
	number := wantStatuses(t, publishBatch(t, hub, "orders", newEvent(t, "/s", "1", event.TextPlain, "seven")), wire.Accepted)[0].Number
	hub.AwaitEntry(number, domain.KindExpression)
	hub.Act(hubtest.MessagePath(number, "/retry"), `{"body": "7"}`)
	wantBodies(t, erp, "7")
}
