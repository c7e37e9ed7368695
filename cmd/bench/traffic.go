package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// traffic is a run of numbered messages, and how they are sent.
type traffic struct {
	flow         string
	first, count int
	groups, pad  int
	conns, batch int
	pace         time.Duration // between sends; zero is flat out
	allText      bool          // as a row of CSV is
	arrange      func(t traffic, order []int)
}

// bulk is the usual traffic: about 500 bytes a message, in 1,000 groups, 500 to a request.
func bulk(flow string, first, count int) traffic {
	return traffic{flow: flow, first: first, count: count, groups: 1000, pad: 450, conns: 4, batch: 500}
}

// shuffled keeps each message within ten rounds of the groups.
func shuffled(t traffic, order []int) {
	r := rand.New(rand.NewPCG(3, 4))
	for part := range slices.Chunk(order, 10*t.groups) {
		r.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
	}
}

func reversed(_ traffic, order []int) { slices.Reverse(order) }

// padding is fixed pseudo-random text that messages take their pad from.
var padding = func() []byte {
	text, r := make([]byte, 1<<16+1<<20), rand.New(rand.NewPCG(1, 2))
	for i := range text {
		text[i] = 'a' + byte(r.IntN(26))
	}
	return text
}()

func (t traffic) appendMessage(b []byte, i int) []byte {
	layout := `{"id":"m-%d","group":"g-%d","seq":%d,"pad":"%s"}`
	if t.allText {
		layout = `{"id":"m-%d","group":"g-%d","seq":"%d","pad":"%s"}`
	}
	return fmt.Appendf(b, layout, i, i%t.groups, i/t.groups, t.padOf(i))
}

func (t traffic) padOf(i int) []byte { return padding[i*451%(1<<16):][:t.pad] }

// send returns once every message has been taken, with when each request was sent, by its first message's place.
func (h *hub) send(t traffic) (sentAt []time.Time) {
	order := make([]int, t.count)
	for i := range order {
		order[i] = t.first + i
	}
	if t.arrange != nil {
		t.arrange(t, order)
	}
	contentType := "application/json"
	if t.batch > 1 {
		contentType = "application/x-ndjson"
	}
	sentAt, began := make([]time.Time, (t.count+t.batch-1)/t.batch), time.Now()
	inParallel(t.conns, len(sentAt), func(request int) error {
		time.Sleep(time.Until(began.Add(time.Duration(request*t.batch) * t.pace)))
		messages := order[request*t.batch : min((request+1)*t.batch, t.count)]
		body := make([]byte, 0, (t.pad+64)*len(messages))
		for _, i := range messages {
			body = append(t.appendMessage(body, i), '\n')
		}
		sentAt[request] = time.Now()
		_, err := h.request(http.MethodPost, "/v1/flows/"+t.flow+"/messages", body[:len(body)-1], http.StatusAccepted, "Content-Type", contentType)
		return err
	})
	return sentAt
}

// inParallel hands the numbers below count, in order, to some goroutines.
func inParallel(goroutines, count int, do func(int) error) {
	var (
		group errgroup.Group
		next  atomic.Int64
	)
	for range goroutines {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := do(i); err != nil {
					next.Store(int64(count))
					return err
				}
			}
			return nil
		})
	}
	check(group.Wait())
}

// deliver sends traffic, waits until the sink has all of it, and returns messages a second.
func (h *hub) deliver(s *sink, t traffic) float64 {
	arrivals := s.expect(t)
	return perSecond(t.count, timed(func() {
		h.send(t)
		arrivals.await(h.lab)
	}))
}

func perSecond(count int, took time.Duration) float64 { return float64(count) / took.Seconds() }
