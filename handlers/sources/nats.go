package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/brokers"
	"millrace/internal/config"
)

func init() { kinds["nats"] = Kind{Open: openNATS, Check: checkNATS} }

// natsSubjectHeader shows a flow the message's subject.
const natsSubjectHeader = "Nats-Subject"

// natsSubject reads through a durable consumer, many messages at a time. JetStream sends a message that
// was lost on its way only after newer ones, so whenever one is missed, it is first read from the stream.
type natsSubject struct {
	*natsConsumer
	subscription *natsSubscription
	failed       firstError

	delivery uint64 // every delivery up to this number has been dealt with
	// recent and older hold stream sequences that are committed, to spare the log the redeliveries.
	recent, older map[uint64]bool
}

func explainNATS(n *config.NATS, err error) error {
	return explainBroker("NATS", err, brokers.NATSRefusal(n, err))
}

func openNATS(ctx context.Context, setup Setup) (Reader, error) {
	failed := make(firstError, 1)
	consumer, err := connectConsumer(ctx, setup.Source, nats.ClosedHandler(func(*nats.Conn) { failed.report(nats.ErrConnectionClosed) }))
	if err != nil {
		return nil, err
	}
	n := &natsSubject{natsConsumer: consumer, failed: failed, recent: map[uint64]bool{}}
	if n.subscription, err = brokers.Await(ctx, consumer.subscribe, (*natsSubscription).close); err != nil {
		defer consumer.conn.Close()
		return nil, consumer.explain(err)
	}
	return n, nil
}

func (n *natsSubject) Poll(ctx context.Context, in *Intake) (bool, error) {
	var arrived []*nats.Msg
	var records []Record
	var malformed error
	missed := false
	err := gather(ctx, n.subscription.messages, n.failed, func(*message.Message) bool {
		m := <-n.subscription.originals
		about, err := m.Metadata()
		if malformed = err; err != nil {
			return true
		}
		if missed = about.Sequence.Consumer > n.delivery+1; missed {
			return true
		}
		arrived, n.delivery = append(arrived, m), max(n.delivery, about.Sequence.Consumer)
		records = n.appendRecord(records, m.Subject, about.Sequence.Stream, about.Timestamp, m.Header, m.Data)
		return false
	})
	if err = errors.Join(err, malformed); err != nil {
		return false, n.explain(err)
	}
	if _, err := in.Take(ctx, records); err != nil {
		return false, err
	}
	for _, m := range arrived {
		if err := m.Ack(); err != nil {
			return false, n.explain(err)
		}
	}
	if missed || len(arrived) == 0 { // when all is quiet, this shows that the consumer is still there
		err = n.catchUp(ctx, in)
	}
	return true, n.explain(err)
}

// catchUp takes, in order, what the server has sent and the hub has not seen. It is acknowledged when it is sent again.
func (n *natsSubject) catchUp(ctx context.Context, in *Intake) error {
	info, err := n.info(ctx)
	if err != nil {
		return err
	}
	var records []Record
	from, size := info.AckFloor.Stream+1, 0
	for info.NumAckPending > 0 && info.Delivered.Consumer > n.delivery && from <= info.Delivered.Stream {
		m, err := n.next(ctx, from)
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && m.Sequence > info.Delivered.Stream {
			break
		} else if err != nil {
			return err
		}
		records, from = n.appendRecord(records, m.Subject, m.Sequence, m.Time, m.Header, m.Data), m.Sequence+1
		if size += len(m.Data); size >= batchBytes {
			if _, err := in.Take(ctx, records); err != nil {
				return err
			}
			records, size = nil, 0
		}
	}
	n.delivery = info.Delivered.Consumer
	_, err = in.Take(ctx, records)
	return err
}

// appendRecord counts the message as committed, since a failure to commit it closes the reader.
func (n *natsSubject) appendRecord(records []Record, subject string, sequence uint64, stored time.Time, sent nats.Header, body []byte) []Record {
	if n.recent[sequence] || n.older[sequence] {
		return records
	}
	if n.recent[sequence] = true; len(n.recent) >= 4*natsWindow {
		n.older, n.recent = n.recent, map[uint64]bool{}
	}
	header := make(http.Header, len(sent)+1)
	for name, values := range sent {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	header.Set(natsSubjectHeader, subject)
	record := Record{
		// Sequences alone come round again in a stream that is made anew.
		Key:   fmt.Sprintf("%s/%d@%d", n.streamName, sequence, stored.UnixNano()),
		Place: fmt.Sprintf("%s, sequence %d of %s", subject, sequence, n.streamName), ContentType: n.ContentType, Body: body,
	}
	record.setHeader(header)
	return append(records, record)
}

func (n *natsSubject) Close() {
	leave(func() error {
		n.subscription.close()
		defer n.conn.Close()
		return n.conn.FlushTimeout(farewell)
	})
}

func checkNATS(ctx context.Context, source *config.Source) (string, error) {
	c, err := connectConsumer(ctx, source)
	if err != nil {
		return "", err
	}
	defer c.conn.Close()
	info, err := c.info(ctx)
	if errors.Is(err, nats.ErrConsumerNotFound) {
		return fmt.Sprintf("the stream %s keeps %s; the hub will make the consumer %s", c.streamName, c.Subject, c.Consumer), nil
	} else if err != nil {
		return "", c.explain(err)
	}
	return fmt.Sprintf("messages waiting in %s: %d", c.streamName, info.NumPending+uint64(info.NumAckPending)), nil
}
