package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"millrace/handlers/engine/core"
)

// lingerTime is how long a worker waits for another job of its backend. Under load that
// spares most calls a new goroutine, whose stack would have to grow all over again.
const lingerTime = 20 * time.Millisecond

// router is a Watermill router with one handler for each backend. Watermill
// starts a goroutine for every message, without limit or order, so it is fed
// only the jobs that the core has already let through pools and gates.
type router struct {
	watermill *message.Router
	work      func(*core.Job)

	mu     sync.RWMutex
	topics map[string]*jobTopic // by backend
	closed bool
}

// jobTopic is the subscriber of one backend's handler.
type jobTopic struct {
	messages  chan *message.Message
	lingering chan *core.Job
}

func (t *jobTopic) Subscribe(context.Context, string) (<-chan *message.Message, error) {
	return t.messages, nil
}

// Close leaves the channel to [router.close], which knows when nobody is sending.
func (*jobTopic) Close() error { return nil }

type jobKey struct{}

func newRouter(work func(*core.Job)) (*router, error) {
	inner, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return nil, fmt.Errorf("create the router: %w", err)
	}
	return &router{watermill: inner, work: work, topics: map[string]*jobTopic{}}, nil
}

func (r *router) run() error { return r.watermill.Run(context.Background()) }

// serve gives a backend its handler, unless it has one.
func (r *router) serve(backend string) error {
	<-r.watermill.Running()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.topics[backend] != nil {
		return nil
	}
	r.topics[backend] = &jobTopic{messages: make(chan *message.Message, 256), lingering: make(chan *core.Job)}
	r.watermill.AddConsumerHandler(backend, backend, r.topics[backend], r.handle)
	return r.watermill.RunHandlers(context.Background())
}

func (r *router) route(job *core.Job) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.closed {
		return
	}
	select {
	case r.topics[job.Backend()].lingering <- job:
	default:
		msg := new(message.Message)
		msg.SetContext(context.WithValue(context.Background(), jobKey{}, job))
		r.topics[job.Backend()].messages <- msg
	}
}

// linger returns a backend's next job, or nil if none comes soon.
func (r *router) linger(backend string, timer *time.Timer) *core.Job {
	r.mu.RLock()
	topic := r.topics[backend]
	r.mu.RUnlock()
	timer.Reset(lingerTime)
	select {
	case job := <-topic.lingering:
		return job
	case <-timer.C:
		return nil
	}
}

// handle never fails a Watermill message: attempts and due times are events.
func (r *router) handle(msg *message.Message) error {
	defer func() {
		// Watermill would swallow a panic, and the job's group would wait for ever. A restart loses nothing.
		if fault := recover(); fault != nil {
			crash(fault)
		}
	}()
	r.work(msg.Context().Value(jobKey{}).(*core.Job))
	return nil
}

// crash panics again, with the original stack, on a goroutine where nobody recovers.
func crash(fault any) {
	report := fmt.Sprintf("%v\n\n%s", fault, debug.Stack())
	go panic(report)
	select {}
}

// close waits for the running handlers.
func (r *router) close() error {
	<-r.watermill.Running()
	r.mu.Lock()
	r.closed = true
	for _, topic := range r.topics {
		close(topic.messages)
	}
	r.mu.Unlock()
	return r.watermill.Close()
}
