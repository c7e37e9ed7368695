package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"millrace/internal/brokers"
	"millrace/internal/config"
)

type kafkaDriver struct {
	peer
	topic    *config.Kafka
	settings *sarama.Config
	// Kafka refuses a whole batch for one record, so each record of such a batch is then sent alone.
	batched, alone publishers
}

func newKafka(backend *config.Backend, p peer) (driver, error) {
	topic := backend.Settings.(*config.Kafka)
	settings, err := brokers.KafkaSettings(topic, backend.Timeout)
	if err != nil {
		return nil, err
	}
	single := *settings
	single.Producer.Flush.MaxMessages, single.Producer.MaxMessageBytes = 1, 2*MaxReply
	k := &kafkaDriver{peer: p, topic: topic, settings: settings}
	k.batched.connect = func() (message.Publisher, error) { return k.connect(settings) }
	k.alone.connect = func() (message.Publisher, error) { return k.connect(&single) }
	return k, nil
}

// connect looks for the topic first, so that a failure to connect is not taken for a lost record.
func (k *kafkaDriver) connect(settings *sarama.Config) (message.Publisher, error) {
	if _, err := brokers.CheckKafka(context.Background(), k.topic, settings); err != nil {
		return nil, err
	}
	return kafka.NewPublisher(kafka.PublisherConfig{Brokers: k.topic.Hosts, OverwriteSaramaConfig: settings, Marshaler: keyedMarshaler{}}, nil)
}

type partitionKey struct{}

// keyedMarshaler leaves a record without a key if it has none. The adapter's own
// would give it an empty one, which sends all such records to one partition.
type keyedMarshaler struct{ kafka.DefaultMarshaler }

func (k keyedMarshaler) Marshal(topic string, m *message.Message) (*sarama.ProducerMessage, error) {
	record, err := k.DefaultMarshaler.Marshal(topic, m)
	if key := m.Context().Value(partitionKey{}).(string); err == nil && key != "" {
		record.Key = sarama.StringEncoder(key)
	}
	return record, err
}

func (k *kafkaDriver) call(ctx context.Context, request *Request) Result {
	record := recordOf(request)
	record.SetContext(context.WithValue(ctx, partitionKey{}, cmp.Or(request.Fields.Get("partition_key"), request.Group)))
	sent, err := k.batched.publish(ctx, k.topic.Topic, record)
	if refusal := brokers.KafkaRefusal(k.topic, err); refusal != nil && refusal.Reason == brokers.BadRecord {
		sent, err = k.alone.publish(ctx, k.topic.Topic, record)
	}
	if err == nil {
		return done(fmt.Appendf(nil, `{"topic":%q}`, k.topic.Topic))
	}
	op, network := errors.AsType[*net.OpError](err)
	unconnected := errors.Is(err, sarama.ErrOutOfBrokers) || network && op.Op == "dial"
	return k.unpublished(ctx, err, sent && !unconnected, brokers.KafkaRefusal(k.topic, err))
}

func (k *kafkaDriver) check(ctx context.Context) *Failure {
	_, err := brokers.CheckKafka(ctx, k.topic, k.settings)
	return k.brokerFailure(err, brokers.KafkaRefusal(k.topic, err))
}

func (k *kafkaDriver) close() {
	k.batched.close()
	k.alone.close()
}
