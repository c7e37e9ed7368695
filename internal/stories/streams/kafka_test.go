package streams_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// kafka is franz-go's kfake, with the topic outbox in three partitions.
type kafka struct {
	t *testing.T
	*kfake.Cluster
	*gate
}

func newKafka(t *testing.T, secure *tls.Config, options ...kfake.Opt) kafka {
	g := newGate(t)
	listen := func(string, string) (net.Listener, error) {
		if secure != nil {
			return tls.NewListener(g, secure), nil
		}
		return g, nil
	}
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.ListenFn(listen), kfake.AllowAutoTopicCreation())...)
	must(t, err)
	t.Cleanup(cluster.Close)
	must(t, cluster.CreateTopic("outbox", 3, map[string]string{"max.message.bytes": fmt.Sprint(largestRecord)}))
	return kafka{t, cluster, g}
}

func (k kafka) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.Addr().String()), kgo.DefaultProduceTopic("outbox"))...)
	must(k.t, err)
	return client
}

func (k kafka) produce(records ...*kgo.Record) {
	client := k.client()
	defer client.Close()
	must(k.t, client.ProduceSync(k.t.Context(), records...).FirstErr())
}

func kafkaSender(t *testing.T) sender { return newKafka(t, nil).receiver().sender }

func (k kafka) receiver() receiver {
	return receiver{awaitStored: k.awaitStored, sender: sender{
		settings: "kind: kafka, topic: outbox, url: 'kafka://" + k.Addr().String() + "'",
		cut:      k.cut, restore: k.restore, silence: k.silence, idForm: `outbox/[0-2]/[01]@\d{13}`,
		write: func(bodies ...string) {
			var records []*kgo.Record
			for _, body := range bodies {
				records = append(records, kgo.KeyStringRecord(orderOf(body).Customer, body))
			}
			k.produce(records...)
		},
	}}
}

func (k kafka) awaitStored(count int) (stored []published) {
	client := k.client(kgo.ConsumeTopics("outbox"))
	defer client.Close()
	hubtest.Eventually(k.t, fmt.Sprintf("the topic has %d records", count), func() bool {
		ctx, cancel := context.WithTimeout(k.t.Context(), time.Second)
		defer cancel()
		for _, record := range client.PollFetches(ctx).Records() {
			header := http.Header{}
			for _, h := range record.Headers {
				header.Add(h.Key, string(h.Value))
			}
			header.Set("Partition", fmt.Sprint(record.Partition))
			stored = append(stored, published{string(record.Value), string(record.Key), header})
		}
		return len(stored) >= count
	})
	return stored
}

func TestKafkaPartitionsByGroupAsOtherClientsDo(t *testing.T) {
	t.Parallel()
	k := newKafka(t, nil)
	r := k.receiver()
	k.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if acks := request.(*kmsg.ProduceRequest).Acks; acks != -1 {
			t.Errorf("acks is %d, want those of all replicas", acks)
		}
		return nil, nil, false
	})
	r.write(orders(1, customers)...)
	hub := hubtest.Start(t, flowTo(r.settings, "partition_key: .key"))
	hub.SendAll("orders", append(orders(1, customers), `{"customer": "other", "key": "c1"}`)...)
	partitions := map[string]bool{}
	for _, record := range r.awaitStored(2*customers + 1) {
		partitions[record.key+" "+record.header.Get("Partition")] = true
	}
	want(t, "pairs of key and partition", []int{len(partitions)}, customers)
}

func TestASubscriptionKeepsToOnePartition(t *testing.T) {
	t.Parallel()
	r := newKafka(t, nil).receiver()
	hub := hubtest.Start(t, flowTo(r.settings, "")+"subscriptions: {audit: {backend: topic}}")
	hub.Send("orders", orders(1, 1)[0])
	hubtest.Eventually(t, "a record has the subscription's key", func() bool {
		return slices.ContainsFunc(r.awaitStored(2), func(p published) bool { return strings.Contains(p.key, "audit") })
	})
}

func TestKafkaWithoutEnoughReplicasIsAnOutage(t *testing.T) {
	t.Parallel()
	k := newKafka(t, nil)
	hub := hubtest.Start(t, flowTo(k.receiver().settings, ""))
	fault := k.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	hub.SendAll("orders", orders(1, 4)...)
	hubtest.WantText(t, hub.AwaitBackend("topic", domain.BackendIsSuspended).Cause, "too few")
	fault.Remove()
	hub.AwaitCompleted("orders", 4)
}

func TestKafkaRecordsThatAreNoMessages(t *testing.T) {
	t.Parallel()
	k := newKafka(t, nil)
	record := func(value string, headers ...kgo.RecordHeader) *kgo.Record {
		return &kgo.Record{Key: []byte("ana"), Value: []byte(value), Headers: headers}
	}
	transactional := k.client(kgo.TransactionalID("shop"))
	defer transactional.Close()
	must(t, transactional.BeginTransaction())
	must(t, transactional.ProduceSync(t.Context(), record(`"aborted"`)).FirstErr())
	must(t, transactional.EndTransaction(t.Context(), kgo.TryAbort))
	key := kgo.RecordHeader{Key: "idempotency-key", Value: []byte("one")}
	k.produce(record(`"sent twice"`, key), record(`"sent twice"`, key), &kgo.Record{Key: []byte("ana")}, record(`"last"`))

	for consumer, unreadable := range map[string]int{"a": 1, "b, skip_tombstones: true": 0} {
		erp := hubtest.NewBackend(t, nil)
		hub := hubtest.Start(t, sourceTo(erp, k.receiver().settings+", consumer: "+consumer, `keep_headers: [Kafka-Key], group: '$headers["Kafka-Key"]'`))
		want(t, "delivered", bodiesOf(erp.AwaitCalls(2)), `"sent twice"`, `"last"`)
		want(t, "unreadable", []int{len(hub.EventsOf("message.unreadable"))}, unreadable)
		hubtest.AwaitItem(hub, "/v1/messages", func(m wire.Message) bool { return m.Group == "ana" })
	}
}

func TestAConfiguredContentTypeBeatsTheRecords(t *testing.T) {
	t.Parallel()
	k, erp := newKafka(t, nil), hubtest.NewBackend(t, nil)
	k.produce(&kgo.Record{Value: []byte("{}"), Headers: []kgo.RecordHeader{{Key: "content-type", Value: []byte("text/plain")}}})
	hubtest.Start(t, sourceTo(erp, k.receiver().settings+", content_type: application/json", ""))
	want(t, "the type", erp.AwaitCalls(1)[0].Header["Content-Type"], "application/json")
}

func TestKafkaSignsInOverTLS(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			const user = "tenancy/ana/ocid1.streampool.oc1"
			certificate := newCertificate(t)
			k := newKafka(t, certificate.server, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(way), user, password))
			untrusting := fmt.Sprintf("kind: kafka, topic: outbox, url: 'kafka+tls://%s', sasl: %s, user: %s, password: %s", k.Addr(), way, user, password)
			settings := untrusting + fmt.Sprintf(", tls: {ca: %q}", certificate.cert)
			hub := roundTrip(t, settings)
			if way != "plain" {
				return
			}
			hubtest.WantText(t, doctor(t, hub, flowTo(untrusting, "")), "FAIL backend topic", "tls.ca")
			// kfake hangs up on a wrong password, where Kafka answers.
			k.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				k.KeepControl()
				answer := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
				answer.ErrorCode = kerr.SaslAuthenticationFailed.Code
				return answer, nil, true
			})
			wantHalt(t, settings)
		})
	}
}
