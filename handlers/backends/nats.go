package backends

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	watermillnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"

	"millrace/internal/brokers"
	"millrace/internal/config"
)

type natsDriver struct {
	peer
	subject *config.NATS
	timeout time.Duration
	reply   []byte
	links   publishers
}

func newNATS(backend *config.Backend, p peer) (driver, error) {
	n := &natsDriver{peer: p, subject: backend.Settings.(*config.NATS), timeout: backend.Timeout}
	n.reply, _ = json.Marshal(map[string]string{"subject": n.subject.Subject}) // strings always encode
	n.links.connect = n.connect
	return n, nil
}

type natsPublisher struct {
	*watermillnats.Publisher
	conn *nats.Conn
}

func (p natsPublisher) stale() bool { return p.conn.IsClosed() }

func (p natsPublisher) Publish(subject string, messages ...*message.Message) error {
	return brokers.Denied(p.conn, p.Publisher.Publish(subject, messages...))
}

// hangUpIfDenied ends the wait for a reply that the server will not send.
func hangUpIfDenied(conn *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) {
		conn.Close()
	}
}

func (n *natsDriver) connect() (message.Publisher, error) {
	conn, err := brokers.ConnectNATS(n.subject, n.timeout, nats.ErrorHandler(hangUpIfDenied))
	if err != nil {
		return nil, err
	}
	publisher, err := watermillnats.NewPublisherWithNatsConn(conn, watermillnats.PublisherPublishConfig{
		Marshaler: &watermillnats.NATSMarshaler{}, SubjectCalculator: watermillnats.DefaultSubjectCalculator,
		JetStream: watermillnats.JetStreamConfig{TrackMsgId: true, ConnectOptions: []nats.JSOpt{nats.MaxWait(n.timeout)}},
	}, nil)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return natsPublisher{publisher, conn}, nil
}

func (n *natsDriver) call(ctx context.Context, request *Request) Result {
	sent, err := n.links.publish(ctx, n.subject.Subject, recordOf(request))
	if err == nil {
		return done(n.reply)
	}
	return n.unpublished(ctx, err, sent, brokers.NATSRefusal(n.subject, err))
}

func (n *natsDriver) check(ctx context.Context) *Failure {
	err := brokers.Run(ctx, func() error {
		conn, err := brokers.ConnectNATS(n.subject, n.timeout, nats.ErrorHandler(hangUpIfDenied))
		if err != nil {
			return err
		}
		defer conn.Close()
		manager, err := conn.JetStream(nats.MaxWait(n.timeout))
		if err == nil {
			_, err = manager.StreamNameBySubject(n.subject.Subject)
		}
		if errors.Is(conn.LastError(), nats.ErrPermissionViolation) { // publishing needs no right to list streams
			return nil
		}
		return err
	})
	return n.brokerFailure(err, brokers.NATSRefusal(n.subject, err))
}

func (n *natsDriver) close() { n.links.close() }
