package intake

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const orders = "  orders: {id: .id, group: .customer, steps: *deliver}\n"

func TestCopiesThatArriveAtOnceAreAcceptedOnce(t *testing.T) {
	hub, erp := start(t, orders)
	responses := make([]hubtest.Response, 60)
	var senders sync.WaitGroup
	for i := range responses {
		senders.Go(func() {
			var err error
			body := fmt.Sprintf(`{"customer": "new", "id": %d}`, max(i, 19))
			if responses[i], err = hub.Try(http.MethodPost, "/v1/flows/orders/messages", body); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	statuses, numbers := map[wire.Status]int{}, map[domain.Number]bool{}
	for _, response := range responses {
		receipt := hubtest.Decode[wire.Sent](t, response, http.StatusAccepted).Messages[0]
		statuses[receipt.Status]++
		numbers[receipt.Number] = true
	}
	flow := hub.AwaitCompleted("orders", 41)
	if statuses[wire.Duplicate] != 19 || len(numbers) != 41 || flow.Accepted != 41 || len(erp.Calls()) != 41 {
		t.Errorf("answers %v with %d numbers, counts %+v, %d calls; want 41 messages and 19 duplicates", statuses, len(numbers), flow, len(erp.Calls()))
	}
}

func TestIdentityIsFlowGroupAndID(t *testing.T) {
	hub, _ := start(t, orders+"  returns: {id: .id, group: .customer, steps: *deliver}\n")
	const order = `{"customer": "Ana", "id": 1, "lines": [{"sku": "é", "price": 19.90}, 2]}`
	first := hub.Send("orders", order)
	hub.Kill()
	hub.Start()
	for _, c := range []struct {
		name, flow, body string
		want             wire.Status
	}{
		{"the same bytes", "orders", order, wire.Duplicate},
		{"other key order and spacing", "orders", "{\n\t\"lines\":[{\"price\":19.90,\"sku\":\"é\"},2],\r\n\"id\":1,\"customer\":\"Ana\"}\n", wire.Duplicate},
		{"escapes", "orders", `{"customer": "\u0041na", "id": 1, "lines": [{"sku": "\u00e9", "price": 19.90}, 2]}`, wire.Duplicate},
		{"other order in an array", "orders", `{"customer": "Ana", "id": 1, "lines": [2, {"sku": "é", "price": 19.90}]}`, wire.Conflict},
		{"a change that a float would miss", "orders", `{"customer": "Ana", "id": 1, "lines": [{"sku": "é", "price": 19.900000000000000001}, 2]}`, wire.Conflict},
		{"the id as text", "orders", `{"customer": "Ana", "id": "1"}`, wire.Conflict},
		{"a padded id", "orders", `{"customer": "Ana", "id": "01"}`, wire.Accepted},
		{"another group", "orders", `{"customer": "ana", "id": 1}`, wire.Accepted},
		{"the same letters, divided otherwise", "orders", `{"customer": "An", "id": "a1"}`, wire.Accepted},
		{"another flow", "returns", order, wire.Accepted},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := receipts(t, hub.Post(c.flow, c.body), c.want)[0]; (got.Number == first) != (c.want == wire.Duplicate) {
				t.Errorf("it has number %d, and the first has %d", got.Number, first)
			}
		})
	}
}

func TestXMLLaidOutOtherwiseIsADuplicate(t *testing.T) {
	hub, _ := start(t, "  orders: {id: .order.id, steps: *deliver}\n")
	receipts(t, hub.Post("orders", `<order a="1" b="2"><id>7</id></order>`, contentType, xmlType), wire.Accepted)
	receipts(t, hub.Post("orders", "<?xml version=\"1.0\"?>\n<order b='2' a='1'>\n  <id>7</id>\n</order>\n", contentType, "text/xml"), wire.Duplicate)
	receipts(t, hub.Post("orders", `<order a="1" b="3"><id>7</id></order>`, contentType, xmlType), wire.Conflict)
}

func TestAConflictIsKeptOnceAndHoldsNothing(t *testing.T) {
	hub, erp := start(t, orders)
	const original, changed, other = `{"customer":"a","id":1,"v":1}`, `{"customer":"a","id":1,"v":2}`, `{"customer":"a","id":2}`
	got := receipts(t, hub.Post("orders", lines(original, changed, original, changed, other), contentType, ndjsonType),
		wire.Accepted, wire.Conflict, wire.Duplicate, wire.Conflict, wire.Accepted)
	conflict := got[1].Number
	again := hub.Post("orders", changed)
	wantProblem(t, again, http.StatusConflict, "inbox")
	if got[2].Number != got[0].Number || got[3].Number != conflict || conflict == got[0].Number || receipts(t, again, wire.Conflict)[0].Number != conflict {
		t.Errorf("the numbers are %v, then %s", got, again.Body)
	}
	hub.AwaitCompleted("orders", 2)
	hub.Kill()
	hub.Start()
	inbox := hubtest.List[wire.Entry](hub, "/v1/inbox")
	if len(inbox) != 1 || inbox[0].Kind != domain.KindConflict || inbox[0].Number != conflict || inbox[0].ConflictsWith != got[0].Number {
		t.Fatalf("the inbox is %+v, want conflict %d alone", inbox, conflict)
	}
	hub.Act(hubtest.MessagePath(conflict, "/retry"), "")
	wantBodies(t, erp, original, other, changed)
	if calls := erp.Calls(); calls[0].Key() == calls[2].Key() {
		t.Error("the conflict was delivered under the original's key, so the backend would ignore it")
	}
}

func TestIdempotencyKeyNamesMessagesWithoutAnID(t *testing.T) {
	hub, _ := start(t, orders+"  notes: {steps: *deliver}\n")
	post := func(key string, documents ...string) hubtest.Response {
		return hub.Post("notes", lines(documents...), contentType, ndjsonType, "Idempotency-Key", key)
	}
	receipts(t, post("", "{}", "{}"), wire.Accepted, wire.Accepted)
	receipts(t, post("", "{}"), wire.Accepted)
	first := receipts(t, post("k", "{}", "{}"), wire.Accepted, wire.Accepted)
	again := receipts(t, post("k", "{}", "{}", "{}"), wire.Duplicate, wire.Duplicate, wire.Accepted)
	if again[0].Number != first[0].Number || again[1].Number != first[1].Number {
		t.Errorf("the resend got %v, and the first %v", again, first)
	}
	receipts(t, post("k", "[]"), wire.Conflict)

	// No key may pass for a place in another key's batch.
	receipts(t, post("k#2", "{}", "{}"), wire.Accepted, wire.Accepted)
	receipts(t, post("k#2#2", "{}"), wire.Accepted)
	receipts(t, post("k#2", "{}"), wire.Duplicate)

	// The flow's own id beats the header.
	receipts(t, hub.Post("orders", `{"customer":"a","id":1}`, "Idempotency-Key", "k"), wire.Accepted)
	receipts(t, hub.Post("orders", `{"customer":"a","id":2}`, "Idempotency-Key", "k"), wire.Accepted)
	receipts(t, hub.Post("orders", `{"customer":"a","id":1}`, "Idempotency-Key", "other"), wire.Duplicate)
}
