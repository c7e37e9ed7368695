package sources

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"millrace/internal/brokers"
	"millrace/internal/config"
)

func init() { kinds["kafka"] = Kind{Open: openKafka, Check: checkKafka} }

// kafkaKeyHeader shows a flow the record's key.
const kafkaKeyHeader = "Kafka-Key"

var errTombstone = errors.New("the record is a tombstone, with a key and no value; set skip_tombstones to pass over them")

type kafkaTopic struct {
	*config.KafkaSource
	subscriber *kafka.Subscriber
	messages   <-chan *message.Message
	failed     firstError
	member     *groupMember
}

func explainKafka(k *config.Kafka, err error) error {
	return explainBroker("Kafka", err, brokers.KafkaRefusal(k, err))
}

func openKafka(ctx context.Context, setup Setup) (Reader, error) {
	k := &kafkaTopic{KafkaSource: setup.Source.Settings.(*config.KafkaSource), failed: make(firstError, 1), member: &groupMember{joined: make(chan struct{})}}
	settings, err := brokers.KafkaSettings(k.Kafka, setup.Source.Timeout)
	if err != nil {
		return nil, err
	}
	if _, err := brokers.CheckKafka(ctx, k.Kafka, settings); err != nil {
		return nil, explainKafka(k.Kafka, err)
	}
	if err := k.join(ctx, *settings); err != nil {
		k.Close()
		return nil, explainKafka(k.Kafka, err)
	}
	return k, nil
}

func (k *kafkaTopic) join(ctx context.Context, settings sarama.Config) (err error) {
	// After a crash, the answer to joining comes once the dead member's session has run out.
	settings.Net.ReadTimeout += settings.Consumer.Group.Session.Timeout
	settings.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond // of what Poll has marked
	k.subscriber, err = kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers: k.Hosts, ConsumerGroup: k.Consumer, OverwriteSaramaConfig: &settings, Unmarshaler: kafka.DefaultMarshaler{}, Tracer: k.member,
	}, errorsOnly{failed: k.failed})
	if err != nil {
		return err
	}
	k.messages, err = brokers.Await(ctx, func() (<-chan *message.Message, error) { return k.subscriber.Subscribe(ctx, k.Topic) }, func(<-chan *message.Message) {})
	if err != nil {
		return err
	}
	select {
	case <-k.member.joined:
		return nil
	case err := <-k.failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *kafkaTopic) Poll(ctx context.Context, in *Intake) (bool, error) {
	var records []Record
	next := map[int32]int64{}
	err := gather(ctx, k.messages, k.failed, func(m *message.Message) bool {
		partition, _ := kafka.MessagePartitionFromCtx(m.Context())
		offset, _ := kafka.MessagePartitionOffsetFromCtx(m.Context())
		if next[partition] = offset + 1; m.Payload != nil || !k.SkipTombstones {
			records = append(records, k.record(m, partition, offset))
		}
		return false
	})
	if err != nil {
		return false, explainKafka(k.Kafka, err)
	}
	if _, err := in.Take(ctx, records); err != nil {
		return false, err
	}
	for partition, offset := range next {
		(*k.member.session.Load()).MarkOffset(k.Topic, partition, offset, "")
	}
	return true, nil
}

func (k *kafkaTopic) record(m *message.Message, partition int32, offset int64) Record {
	written, _ := kafka.MessageTimestampFromCtx(m.Context())
	record := Record{
		// Offsets alone come round again in a topic that is made anew.
		Key:   fmt.Sprintf("%s/%d/%d@%d", k.Topic, partition, offset, written.UnixMilli()),
		Place: fmt.Sprintf("%s, partition %d, offset %d", k.Topic, partition, offset), ContentType: k.ContentType, Body: m.Payload,
	}
	if m.Payload == nil {
		record.Fault = errTombstone
	}
	header := headerOf(m.Metadata)
	header.Del(kafkaKeyHeader)
	if key, _ := kafka.MessageKeyFromCtx(m.Context()); key != nil {
		header.Set(kafkaKeyHeader, string(key))
	}
	record.setHeader(header)
	return record
}

func (k *kafkaTopic) Close() {
	if k.subscriber != nil {
		leave(k.subscriber.Close)
	}
}

// groupMember stands between the adapter and its consumer group, through the hook for
// tracers, so that offsets are marked after the hub's commit and at no other time.
type groupMember struct {
	kafka.SaramaTracer // the rest of it is not used with a group
	session            atomic.Pointer[sarama.ConsumerGroupSession]
	joined             chan struct{}
	once               sync.Once
}

func (g *groupMember) WrapConsumerGroupHandler(adapter sarama.ConsumerGroupHandler) sarama.ConsumerGroupHandler {
	return memberHandler{adapter, g}
}

type memberHandler struct {
	sarama.ConsumerGroupHandler
	member *groupMember
}

func (h memberHandler) Setup(session sarama.ConsumerGroupSession) error {
	h.member.session.Store(&session)
	h.member.once.Do(func() { close(h.member.joined) })
	return h.ConsumerGroupHandler.Setup(session)
}

func (h memberHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	return h.ConsumerGroupHandler.ConsumeClaim(unmarkedSession{session}, claim)
}

type unmarkedSession struct{ sarama.ConsumerGroupSession }

func (unmarkedSession) MarkMessage(*sarama.ConsumerMessage, string) {}

// errorsOnly learns of failures from the adapter's log, its only way to tell of them.
type errorsOnly struct {
	watermill.NopLogger
	failed firstError
}

func (e errorsOnly) Error(_ string, err error, _ watermill.LogFields) { e.failed.report(err) }
func (e errorsOnly) With(watermill.LogFields) watermill.LoggerAdapter { return e }

func checkKafka(ctx context.Context, source *config.Source) (string, error) {
	k := source.Settings.(*config.KafkaSource)
	settings, err := brokers.KafkaSettings(k.Kafka, source.Timeout)
	if err != nil {
		return "", err
	}
	partitions, err := brokers.CheckKafka(ctx, k.Kafka, settings)
	return fmt.Sprintf("partitions of %s: %d", k.Topic, partitions), explainKafka(k.Kafka, err)
}
