package chaos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"

	"millrace/internal/witness"
)

// mix is each flow as often as it is sent to.
var mix = []*witness.Flow{
	loose, loose, loose, loose, loose, loose, loose,
	arrivals, arrivals, arrivals, arrivals, arrivals, numbered, numbered, numbered, numbered, numbered, orders, orders, payments,
}

// sender sends one request at a time, until it is answered, so its own groups arrive in order.
type sender struct {
	*run
	name   int
	random *rand.Rand
	groups int
}

type document struct {
	id   witness.ID
	text []byte
}

func (r *run) sendAll() {
	var senders sync.WaitGroup
	most := min(max(share(1)/8, 2), 400)
	for name := 1; name <= 12; name++ {
		s := sender{run: r, name: name, random: random(name), groups: max(most/4, 2)}
		senders.Go(func() {
			for more := true; more; {
				switch {
				case name <= 6:
					more = s.next(1+s.random.IntN(most), s.sendBulk)
				case name <= 9:
					more = s.next(1, s.sendSingle)
				default:
					more = s.next(1, s.sendAndWait)
				}
			}
		})
	}
	senders.Wait()
}

// next sends some messages once they are due, and now and then sends them twice. It reports whether there were any left.
func (s sender) next(wanted int, send func(*witness.Flow, []document)) bool {
	count, due := s.pace.claim(wanted)
	if count == 0 || !s.await(due) {
		return false
	}
	flow, documents := mix[s.random.IntN(len(mix))], make([]document, count)
	for i := range documents {
		documents[i] = s.compose(flow)
	}
	if flow == numbered {
		s.random.Shuffle(count, func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
	}
	if send(flow, documents); s.random.IntN(20) == 0 {
		send(flow, documents)
	}
	return true
}

func (s sender) compose(flow *witness.Flow) document {
	group := ""
	switch flow {
	case loose:
	case numbered: // all senders share these
		group = fmt.Sprint("g", s.random.IntN(6*s.groups))
	default:
		group = fmt.Sprint("s", s.name, "g", s.random.IntN(s.groups))
	}
	id, place := s.history.Send(flow, group)
	return document{id, fmt.Appendf(nil, `{"id":%d,"group":%q,"place":%d,"amount":%d.10}`, id, group, place, s.random.Uint32())}
}

func intake(flow *witness.Flow) string { return "/v1/flows/" + flow.Name + "/messages" }

type receipts struct {
	Messages []struct{ Number int64 }
	// These are for a caller that waited.
	Number int64
	State  witness.Outcome
}

func (s sender) sendBulk(flow *witness.Flow, documents []document) {
	var lines bytes.Buffer
	for _, d := range documents {
		lines.Write(d.text)
		lines.WriteByte('\n')
	}
	s.acknowledge(documents, s.insist(s.ctx, intake(flow), http.Header{"Content-Type": {"application/x-ndjson"}}, lines.Bytes()))
}

func (s sender) sendSingle(flow *witness.Flow, documents []document) {
	s.acknowledge(documents, s.insist(s.ctx, intake(flow), nil, documents[0].text))
}

func (s sender) acknowledge(documents []document, got answer) {
	sent, ok := read[receipts](s.run, got, http.StatusAccepted)
	if ok && len(sent.Messages) != len(documents) {
		s.abort(fmt.Errorf("%d messages got %d receipts", len(documents), len(sent.Messages)))
		return
	}
	for i, receipt := range sent.Messages {
		s.history.Acknowledged(documents[i].id, receipt.Number)
	}
}

func (s sender) sendAndWait(flow *witness.Flow, documents []document) {
	got := s.insist(s.ctx, intake(flow), http.Header{"Content-Type": {"application/json"}, "Prefer": {"wait=2"}}, documents[0].text)
	if got.status == http.StatusAccepted {
		s.acknowledge(documents, got)
	} else if end, ok := read[receipts](s.run, got, http.StatusOK, http.StatusUnprocessableEntity, http.StatusBadGateway); ok {
		s.count("waiting callers told the end")
		if s.history.Acknowledged(documents[0].id, end.Number); got.status == http.StatusOK {
			s.history.Ended(documents[0].id, end.State)
		}
	}
}
