package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// sink is the backend. On /step, /last and /batch it checks every body byte for
// byte, and notes when each message first reaches the last step. On /any it
// takes what it is given, and on /gate it refuses until it is told otherwise.
type sink struct {
	url      string
	server   *http.Server
	delay    time.Duration
	arrivals atomic.Pointer[arrivals]
	refusing atomic.Bool
}

// arrivals follows one run of traffic.
type arrivals struct {
	traffic
	began    time.Time
	seenAt   []atomic.Int64
	seen     atomic.Int64
	altered  atomic.Int64
	overtook atomic.Int64 // messages seen before their group's previous one
	done     chan struct{}
}

func newSink(delay time.Duration) *sink {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &sink{url: "http://" + listener.Addr().String(), delay: delay}
	s.server = &http.Server{Handler: s}
	go func() { _ = s.server.Serve(listener) }() // it ends with close
	return s
}

func (s *sink) close() { s.server.Close() }

func (s *sink) expect(t traffic) *arrivals {
	a := &arrivals{traffic: t, began: time.Now(), seenAt: make([]atomic.Int64, t.count), done: make(chan struct{})}
	s.arrivals.Store(a)
	return a
}

type scratch struct {
	got  bytes.Buffer
	want []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	buffers := scratches.Get().(*scratch)
	defer scratches.Put(buffers)
	buffers.got.Reset()
	_, err := io.Copy(&buffers.got, r.Body)
	body, a, right := buffers.got.Bytes(), s.arrivals.Load(), err == nil
	switch path := r.URL.Path; path {
	case "/step", "/last":
		rest, ok := a.take(body, buffers, path == "/last")
		right = right && ok && len(rest) == 0
	case "/batch":
		for _, rest, more := bytes.Cut(body, []byte(`"body":`)); more && right; _, rest, more = bytes.Cut(rest, []byte(`"body":`)) {
			rest, right = a.take(rest, buffers, true)
		}
	case "/gate":
		if s.refusing.Load() {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
	}
	if !right {
		a.altered.Add(1)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	time.Sleep(s.delay)
	w.WriteHeader(http.StatusNoContent)
}

// take checks the message at the start of text, and returns what follows it.
func (a *arrivals) take(text []byte, buffers *scratch, last bool) (rest []byte, right bool) {
	id, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte(`{"id":"m-`)), []byte(`"`))
	i, err := strconv.Atoi(string(id))
	place := i - a.first
	if err != nil || place < 0 || place >= a.count {
		return nil, false
	}
	buffers.want = a.appendMessage(buffers.want[:0], i)
	if rest, right = bytes.CutPrefix(text, buffers.want); !right {
		return nil, false
	}
	if a.arrange != nil && place >= a.groups && a.seenAt[place-a.groups].Load() == 0 {
		a.overtook.Add(1)
	}
	if last && a.seenAt[place].CompareAndSwap(0, int64(time.Since(a.began))) && a.seen.Add(1) == int64(a.count) {
		close(a.done)
	}
	return rest, true
}

// await returns once every message has arrived, unaltered. It gives up after a minute without progress.
func (a *arrivals) await(l *lab) {
	for before := int64(-1); a.seen.Load() > before && a.altered.Load() == 0; {
		before = a.seen.Load()
		select {
		case <-a.done:
			if a.altered.Load() == 0 {
				return
			}
		case <-time.After(time.Minute):
		case <-l.ctx.Done():
			check(l.ctx.Err())
		}
	}
	failf("the sink saw %d of %d messages, and %d altered", a.seen.Load(), a.count, a.altered.Load())
}

func (a *arrivals) checkOrder() {
	if late := a.overtook.Load(); late > 0 {
		failf("%d messages overtook their predecessor", late)
	}
}
