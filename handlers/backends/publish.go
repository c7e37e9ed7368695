package backends

import (
	"context"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"millrace/internal/brokers"
)

// linkIdle is shorter than the time after which brokers drop a quiet connection. A call
// that met a dropped one would have an unknown outcome, for no good reason.
const linkIdle = time.Minute

// publishers shares one connection among a broker's calls, and makes another once it has failed.
type publishers struct {
	connect func() (message.Publisher, error)

	mu      sync.Mutex
	current *publisherLink
}

type publisherLink struct {
	message.Publisher
	err   error
	ready chan struct{} // closed once one of the two above is set
	users sync.WaitGroup
	used  time.Time
}

// stale is offered by a publisher that knows when its connection has ended.
type stale interface{ stale() bool }

func (l *publisherLink) usable() bool {
	select {
	case <-l.ready:
		knows, ok := l.Publisher.(stale)
		return l.err == nil && time.Since(l.used) < linkIdle && (!ok || !knows.stale())
	default:
		return true
	}
}

func (p *publishers) take() *publisherLink {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || !p.current.usable() {
		p.retire()
		link := &publisherLink{ready: make(chan struct{})}
		p.current = link
		go func() {
			link.Publisher, link.err = p.connect()
			close(link.ready)
		}()
	}
	p.current.used = time.Now()
	p.current.users.Add(1)
	return p.current
}

// retire closes the current link after its last call. It needs mu.
func (p *publishers) retire() {
	if link := p.current; link != nil {
		p.current = nil
		go func() {
			link.users.Wait()
			if <-link.ready; link.err == nil {
				_ = link.Close() // every call has had its answer
			}
		}()
	}
}

func (p *publishers) drop(link *publisherLink) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == link {
		p.retire()
	}
}

func (p *publishers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retire()
}

// publish waits for the broker's acknowledgement. Unless sent, the broker has seen nothing of m.
func (p *publishers) publish(ctx context.Context, topic string, m *message.Message) (sent bool, err error) {
	link := p.take()
	select {
	case <-link.ready:
		err = link.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		link.users.Done()
		return false, err
	}
	err = brokers.Run(ctx, func() error {
		defer link.users.Done()
		return link.Publish(topic, m)
	})
	if err != nil {
		p.drop(link)
	}
	return true, err
}

// recordOf carries over the headers that an HTTP call would have.
func recordOf(request *Request) *message.Message {
	m := message.NewMessage(request.Key, request.Body)
	for name, value := range map[string]string{"Content-Type": request.ContentType, "traceparent": request.Traceparent, "tracestate": request.Tracestate} {
		if value != "" {
			m.Metadata.Set(name, value)
		}
	}
	for name := range request.Header {
		m.Metadata.Set(name, request.Header.Get(name))
	}
	m.Metadata.Set("Idempotency-Key", request.Key)
	return m
}

var refusalStatus = map[brokers.Reason]int{
	brokers.SignIn: statusSignIn, brokers.Forbidden: statusForbidden, brokers.Away: statusAway, brokers.BadRecord: statusRefused,
}

// unpublished is the result of a publication that failed.
func (p peer) unpublished(ctx context.Context, err error, sent bool, refusal *brokers.Refusal) Result {
	switch {
	case refusal != nil:
		return Result{Status: refusalStatus[refusal.Reason], Cause: refusal.Cause, Fix: refusal.Fix}
	case sent:
		return Result{Failure: p.lost(ctx, err)}
	default:
		return Result{Failure: p.brokerFailure(err, nil)}
	}
}

// brokerFailure explains why a broker cannot be used, if so.
func (p peer) brokerFailure(err error, refusal *brokers.Refusal) *Failure {
	switch {
	case err == nil:
		return nil
	case refusal == nil:
		failure := p.unreachable(err)
		if failure.Kind == FailureConnect {
			failure.Fix = "Check that it is running, the hosts and ports in url, and whether it wants TLS or a sign-in."
		}
		return failure
	case refusal.Reason == brokers.SignIn:
		return &Failure{Kind: FailureCredentials, Cause: refusal.Cause, Fix: refusal.Fix}
	default:
		return &Failure{Kind: FailureConnect, Cause: refusal.Cause, Fix: refusal.Fix}
	}
}
