package streams_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

// published is a record that a broker has stored.
type published struct {
	body, key string
	header    http.Header
}

// receiver is the other end of a backend.
type receiver struct {
	sender
	// awaitStored returns all the records, once there are so many.
	awaitStored func(count int) []published
}

func forEachBroker(t *testing.T, story func(*testing.T, receiver)) {
	t.Parallel()
	for kind, prepare := range map[string]func(*testing.T) receiver{
		"kafka": func(t *testing.T) receiver { return newKafka(t, nil).receiver() },
		"nats":  func(t *testing.T) receiver { return newNATS(t, "").receiver() },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			story(t, prepare(t))
		})
	}
}

func flowTo(backend, step string) string {
	return fmt.Sprintf(`
backends:
  topic: {%s, retry: {attempts: 4, backoff: 10ms}, %s}
flows:
  orders: {group: .customer, steps: [{name: publish, backend: topic, %s}]}
`, quickSuspend, backend, step)
}

func TestPublicationsKeepOrderBytesAndKeys(t *testing.T) {
	forEachBroker(t, func(t *testing.T, r receiver) {
		hub := hubtest.Start(t, flowTo(r.settings, "headers: {X-Customer: .customer}"))
		hub.SendAll("orders", orders(1, 100)...)
		hub.AwaitCompleted("orders", 100)
		keys, last := map[string]bool{}, map[string]int{}
		for _, record := range r.awaitStored(100) {
			o := orderOf(record.body)
			want(t, "the record", []string{record.body, record.header.Get("X-Customer"), record.header.Get("Content-Type")},
				orders(o.N, o.N)[0], o.Customer, "application/json")
			if o.N < last[o.Customer] || record.header.Get("Traceparent") == "" {
				t.Fatalf("%+v is out of order, or has no trace", record)
			}
			keys[record.header.Get("Idempotency-Key")], last[o.Customer] = true, o.N
		}
		want(t, "keys", []int{len(keys)}, 100)
	})
}

func TestABrokersOutageCostsNoMessage(t *testing.T) {
	forEachBroker(t, func(t *testing.T, r receiver) {
		hub := hubtest.Start(t, flowTo(r.settings, ""))
		hub.AwaitState(hub.Send("orders", orders(1, 1)[0]), domain.Completed)
		r.cut()
		hub.SendAll("orders", orders(2, 40)...)
		hub.AwaitBackend("topic", domain.BackendIsSuspended)
		r.restore()
		hub.AwaitCompleted("orders", 40)
		hub.WantNoEvents("message.failed")
		want(t, "records", []int{len(r.awaitStored(40))}, 40)
	})
}

func TestAnUnacknowledgedPublicationIsInDoubt(t *testing.T) {
	forEachBroker(t, func(t *testing.T, r receiver) {
		hub := hubtest.Start(t, flowTo(r.settings+", timeout: 2s", "repeatable: false"))
		hub.AwaitState(hub.Send("orders", orders(1, 1)[0]), domain.Completed)
		r.silence()
		hub.AwaitEntry(hub.Send("orders", orders(2, 2)[0]), domain.KindInDoubt)
		hub.AwaitState(hub.Send("orders", orders(3, 3)[0]), domain.Completed)
	})
}

func TestARecordThatIsTooLargeFailsAlone(t *testing.T) {
	forEachBroker(t, func(t *testing.T, r receiver) {
		hub := hubtest.Start(t, flowTo(r.settings, ""))
		large := func(size int) string {
			return fmt.Sprintf(`{"customer": %d, "x": "%s"}`, size, strings.Repeat("x", size))
		}
		receipts := hub.SendAll("orders", append([]string{large(2 * largestRecord), large(2 << 20)}, orders(1, 20)...)...)
		for _, receipt := range receipts[:2] {
			hubtest.WantText(t, hub.AwaitEntry(receipt.Number, domain.KindRejected).Cause, "larger than")
		}
		hub.AwaitCompleted("orders", 20)
	})
}

// largestRecord is the limit of every test's topic and stream.
const largestRecord = 100_000

func TestAMisspeltTopicSwallowsNothing(t *testing.T) {
	forEachBroker(t, func(t *testing.T, r receiver) {
		right := flowTo(r.settings, "")
		wrong := strings.ReplaceAll(right, "outbox", "misspelt")
		hub := hubtest.Start(t, wrong)
		hub.SendAll("orders", orders(1, 4)...)
		hubtest.WantText(t, hub.AwaitBackend("topic", domain.BackendIsSuspended).Cause, "misspelt")
		hubtest.WantText(t, doctor(t, hub, wrong), "FAIL backend topic", "misspelt")
		hubtest.WantText(t, doctor(t, hub, right), "ok backend topic")
		hub.Reload(right)
		want(t, "records", []int{len(r.awaitStored(4))}, 4)
	})
}

// roundTrip sends a message out through a broker, and in again.
func roundTrip(t *testing.T, settings string) *hubtest.Hub {
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, fmt.Sprintf(`
sources:
  shop: {flow: back, %[1]s}
backends:
  topic: {%[1]s}
  erp: {url: %q}
flows:
  orders: {steps: [{name: publish, backend: topic}]}
  back: {steps: [{name: erp, backend: erp}]}
`, settings, erp.URL))
	sent := hub.Send("orders", "<Order/>", "Content-Type", "application/xml")
	call := erp.AwaitCalls(1)[0]
	hubtest.WantText(t, call.Body+call.Header.Get("Content-Type")+call.Header.Get("Traceparent"), "<Order/>application/xml", hub.Message(sent).TraceID)
	wantNoPassword(t, hub)
	return hub
}

// wantHalt expects a backend to be refused at the sign-in, with its message left waiting.
func wantHalt(t *testing.T, settings string) {
	hub := hubtest.Start(t, flowTo(settings, ""))
	number := hub.Send("orders", orders(1, 1)[0])
	hub.AwaitBackend("topic", domain.BackendIsHalted)
	hub.AwaitReason(number, domain.WaitBackend)
	wantNoPassword(t, hub)
}
