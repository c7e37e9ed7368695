package sources

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"millrace/internal/brokers"
)

const (
	// quietPoll is how long a poll waits for a broker's first record.
	quietPoll = time.Second
	// gatherTime is how long it then gathers more for the same commit.
	gatherTime = 10 * time.Millisecond
	// farewell is how long a closing source waits for its broker to take the last acknowledgements.
	farewell = 2 * time.Second
)

var errSubscriptionEnded = errors.New("the subscription has ended")

// firstError keeps the error that ends a subscription, which comes on a library's goroutine.
type firstError chan error

func (f firstError) report(err error) {
	select {
	case f <- err:
	default:
	}
}

// gather hands add the messages for one commit, until it says that it has enough.
//
// A Watermill subscriber sends nothing until its last message is acknowledged, which would cost a commit for each.
// So here Ack only asks for the next, and each kind keeps it from the broker until the commit.
func gather(ctx context.Context, messages <-chan *message.Message, failed firstError, add func(*message.Message) (enough bool)) error {
	over := time.NewTimer(quietPoll)
	defer over.Stop()
	for count, size := 0, 0; count < batchEvents && size < batchBytes; count++ {
		select {
		case m, open := <-messages:
			if !open {
				return errSubscriptionEnded
			}
			enough := add(m)
			if m.Ack(); enough {
				return nil
			}
			if size += len(m.Payload); count == 0 {
				over.Reset(gatherTime)
			}
		case err := <-failed:
			return err
		case <-over.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func leave(closing func() error) {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_ = brokers.Run(ctx, closing) // what the broker has missed comes again, and is known by its key
}

// explainBroker leaves the hub's own errors as they are.
func explainBroker(name string, err error, refusal *brokers.Refusal) error {
	_, explained := errors.AsType[*Failure](err)
	switch {
	case err == nil, explained, errors.Is(err, errStopped), errors.As(err, new(HubError)):
		return err
	case refusal != nil:
		return &Failure{Cause: refusal.Cause, Fix: refusal.Fix}
	case errors.Is(err, io.EOF):
		err = errors.New("it closed the connection")
		fallthrough
	default:
		return &Failure{
			Cause: name + " cannot be read: " + err.Error(),
			Fix:   "Check that it is running, the hosts and ports in url, and whether it wants TLS or a sign-in.",
		}
	}
}
