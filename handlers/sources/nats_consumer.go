package sources

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	watermillnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/brokers"
	"millrace/internal/config"
)

const (
	// natsWindow is how many messages may await their acknowledgement.
	natsWindow = 1000
	// natsAckWait is how long a full window holds up the source after a crash.
	natsAckWait = 5 * time.Second
)

// natsConsumer is a source's durable consumer, which need not exist yet.
type natsConsumer struct {
	*config.NATSSource
	timeout    time.Duration
	conn       *nats.Conn
	manager    nats.JetStreamContext
	streamName string
	stream     jetstream.Stream // once a message has been read from it
}

func connectConsumer(ctx context.Context, source *config.Source, options ...nats.Option) (*natsConsumer, error) {
	c := &natsConsumer{NATSSource: source.Settings.(*config.NATSSource), timeout: source.Timeout}
	var err error
	c.conn, err = brokers.Await(ctx, func() (*nats.Conn, error) { return brokers.ConnectNATS(c.NATS, c.timeout, options...) }, (*nats.Conn).Close)
	if err != nil {
		return nil, explainNATS(c.NATS, err)
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if c.manager, err = c.conn.JetStream(nats.MaxWait(c.timeout)); err == nil {
		c.streamName, err = c.manager.StreamNameBySubject(c.Subject, nats.Context(ctx))
	}
	if err != nil {
		defer c.conn.Close()
		return nil, c.explain(err)
	}
	return c, nil
}

func (c *natsConsumer) explain(err error) error {
	return explainNATS(c.NATS, brokers.Denied(c.conn, err))
}

// info refuses a consumer that would drop messages, or give others than the subject's.
func (c *natsConsumer) info(ctx context.Context) (*nats.ConsumerInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	info, err := c.manager.ConsumerInfo(c.streamName, c.Consumer, nats.Context(ctx))
	if err != nil {
		return nil, err
	}
	if has := info.Config; has.FilterSubject != c.Subject || has.DeliverGroup != c.Consumer || has.AckPolicy != nats.AckExplicitPolicy || has.MaxDeliver > 0 || has.HeadersOnly {
		return nil, &Failure{
			Cause: fmt.Sprintf("the consumer %s of %s was made for another subject, or by another program", c.Consumer, c.streamName),
			Fix:   "Give consumer a new name. The hub makes it, and reads the stream from its start.",
		}
	}
	return info, nil
}

// next reads the subject's first message from a sequence on.
func (c *natsConsumer) next(ctx context.Context, from uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if c.stream == nil {
		client, err := jetstream.New(c.conn)
		if err != nil {
			return nil, err
		}
		if c.stream, err = client.Stream(ctx, c.streamName); err != nil {
			return nil, err
		}
	}
	return c.stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(c.Subject))
}

// subscribe makes the consumer itself, because the client library deletes one of its own making when it unsubscribes.
func (c *natsConsumer) subscribe() (*natsSubscription, error) {
	_, err := c.info(context.Background())
	if errors.Is(err, nats.ErrConsumerNotFound) {
		_, err = c.manager.AddConsumer(c.streamName, &nats.ConsumerConfig{
			Durable: c.Consumer, FilterSubject: c.Subject, DeliverPolicy: nats.DeliverAllPolicy,
			// In a group, so that the connection of a node that has vanished does not keep its successor out.
			DeliverSubject: nats.NewInbox(), DeliverGroup: c.Consumer,
			AckPolicy: nats.AckExplicitPolicy, AckWait: natsAckWait, MaxAckPending: natsWindow,
		})
	}
	if err != nil {
		return nil, err
	}
	s := &natsSubscription{originals: make(chan *nats.Msg, 1)}
	s.subscriber, err = watermillnats.NewSubscriberWithNatsConn(c.conn, watermillnats.SubscriberSubscriptionConfig{
		Unmarshaler: s, QueueGroupPrefix: c.Consumer,
		JetStream: watermillnats.JetStreamConfig{
			DurablePrefix: c.Consumer, ConnectOptions: []nats.JSOpt{nats.MaxWait(c.timeout)},
			SubscribeOptions: []nats.SubOpt{nats.Bind(c.streamName, c.Consumer), nats.ManualAck()},
		},
	}, nil)
	if err != nil {
		return nil, err
	}
	s.messages, err = s.subscriber.Subscribe(context.Background(), c.Subject)
	return s, err
}

// natsSubscription gives, with each of the adapter's messages, the original, which alone can acknowledge it.
type natsSubscription struct {
	subscriber *watermillnats.Subscriber
	messages   <-chan *message.Message
	originals  chan *nats.Msg

	mu      sync.Mutex
	closing bool
}

// Unmarshal takes the reply subject from the adapter, which then sends no acknowledgement.
func (s *natsSubscription) Unmarshal(m *nats.Msg) (*message.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return nil, errSubscriptionEnded
	}
	s.originals <- &nats.Msg{Subject: m.Subject, Reply: m.Reply, Header: m.Header, Data: m.Data, Sub: m.Sub}
	m.Reply = ""
	return message.NewMessage("", m.Data), nil
}

// close first takes any message on its way, which the adapter could otherwise send on a closed channel.
func (s *natsSubscription) close() {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	if len(s.originals) > 0 {
		<-s.messages
	}
	_ = s.subscriber.Close() // it fails only if the connection is closed already
}
