// Package sender sends files of documents to a flow, in order, through outages, and never twice.
package sender

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/wire"
)

// Receipt is the hub's answer for one message.
type Receipt struct {
	File string `json:"file"`
	// Line is 0 unless the message is a line of NDJSON.
	Line   int           `json:"line,omitempty"`
	Number domain.Number `json:"number"`
	// Status is empty when the hub answered with the message's end instead.
	Status wire.Status `json:"status,omitempty"`

	State  domain.MessageState `json:"state,omitempty"`
	Result json.RawMessage     `json:"result,omitempty"`
	Cause  string              `json:"cause,omitempty"`
}

// Observer hears how sending goes. Its methods are never called at the same time.
type Observer interface {
	// Stored tells of one request, and how many bytes of its file that was.
	Stored(receipts []Receipt, bytes int)
	// Delayed tells why a request has to be sent again.
	Delayed(cause error)
}

// Sender sends to one flow. Use it once.
type Sender struct {
	Client   *client.Client
	Flow     string
	Header   http.Header
	Observer Observer
	// Patience is how long one request may be held up by a full flow or an outage.
	Patience time.Duration
	// Wait asks the hub to answer with the end of the message, if there is just one.
	Wait bool
	// Parallel is how many files go at once. Above 1, they arrive in any order.
	Parallel int

	observing sync.Mutex
	answered  atomic.Bool // once the hub has answered, silence is an outage rather than a wrong address
}

// Send stops at the first fault, so that no later message overtakes the one at fault.
// The error says what has been stored.
func (s *Sender) Send(ctx context.Context, inputs []Input) error {
	s.Wait = s.Wait && len(inputs) == 1 && !inputs[0].byLine()
	var (
		files   sync.WaitGroup
		next    atomic.Int64
		stopped atomic.Bool
		faults  = make([]error, len(inputs))
	)
	for range max(s.Parallel, 1) {
		files.Go(func() {
			for !stopped.Load() {
				i := int(next.Add(1)) - 1
				if i >= len(inputs) {
					break
				}
				if faults[i] = s.sendFile(ctx, inputs[i]); faults[i] != nil {
					stopped.Store(true)
				}
			}
		})
	}
	files.Wait()
	if untried := len(inputs) - int(next.Load()); untried > 0 {
		faults = append(faults, fmt.Errorf("not sent: the last %d of %d files, from %s on", untried, len(inputs), inputs[len(inputs)-untried].Name))
	}
	return errors.Join(faults...)
}

func (s *Sender) sendFile(ctx context.Context, input Input) error {
	empty := true
	for p, err := range input.parts {
		if err != nil {
			return &Fault{File: input.Name, From: p.first, Cause: err}
		}
		if err := s.sendPart(ctx, input, p); err != nil {
			return err
		}
		empty = false
	}
	if empty {
		return &Fault{File: input.Name, From: 1, Cause: errors.New("it holds no document")}
	}
	return nil
}

// sendPart can always send again, since a message that has no id of its own takes one from the request's key.
func (s *Sender) sendPart(ctx context.Context, input Input, p part) error {
	request := s.request(input, p)
	fault := &Fault{File: input.Name, From: p.first}
	for giveUp, told := time.Now().Add(s.Patience), false; ; told = true {
		if fault.Cause = ctx.Err(); fault.Cause != nil {
			return fault
		}
		sent, err := s.post(ctx, request)
		refusal, refused := errors.AsType[*client.Refusal](err)
		if receipts, stored := receiptsOf(sent, refusal); stored && (err == nil || refused) {
			s.stored(input, p, receipts)
			return nil
		}
		if mayHaveStored(err) {
			fault.DoubtTo = p.first + strings.Count(strings.TrimRight(string(p.body), "\n"), "\n")
		}
		// Halves have keys of their own, so a part that may have been stored has to stay whole.
		if refused && tooMany(refusal) && fault.DoubtTo == 0 {
			if front, back, ok := p.halves(); ok {
				if err := s.sendPart(ctx, input, front); err != nil {
					return err
				}
				return s.sendPart(ctx, input, back)
			}
		}
		pause := time.Second
		if refused && refusal.RetryAfter > 0 {
			pause = refusal.RetryAfter
		}
		if !client.Unavailable(err) || !s.answered.Load() || ctx.Err() != nil || time.Until(giveUp) < pause {
			fault.Cause = err
			return fault
		}
		if !told {
			s.observe(func(o Observer) { o.Delayed(err) })
		}
		_ = client.Sleep(ctx, pause) // the loop's first line hears of an interruption
	}
}

func (s *Sender) request(input Input, p part) client.Request {
	header := http.Header{"Content-Type": {input.ContentType}, "Idempotency-Key": {"send-" + strings.ToLower(rand.Text())}}
	for name, values := range s.Header {
		header[name] = values
	}
	if s.Wait {
		header.Set("Prefer", fmt.Sprintf("wait=%d", max(int(s.Patience.Seconds()), 1)))
	}
	return client.Request{Method: http.MethodPost, Path: client.Path("flows", s.Flow, "messages"), Header: header, Body: p.body}
}

// answerGrace is how long a request may take beyond the time that the hub was asked to wait.
const answerGrace = time.Minute

func (s *Sender) post(ctx context.Context, request client.Request) (wire.Sent, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Patience+answerGrace)
	defer cancel()
	answer, err := client.Do[wire.Sent](ctx, s.Client, request)
	if _, silent := errors.AsType[*client.NoAnswer](err); !silent {
		s.answered.Store(true)
	}
	if err == nil && answer.Value.Messages == nil && answer.Value.Number == 0 {
		err = errors.New("the answer is not that of a Millrace hub: check --hub")
	}
	return answer.Value, err
}

// receiptsOf reads an answer, if it is one which says that the request is stored.
func receiptsOf(sent wire.Sent, refusal *client.Refusal) (receipts []Receipt, stored bool) {
	switch {
	case refusal == nil && sent.State == domain.Completed:
		return []Receipt{{Number: sent.Number, State: sent.State, Result: sent.Result}}, true
	case refusal == nil:
	case refusal.Number != 0 && !client.Unavailable(refusal):
		return []Receipt{{Number: refusal.Number, State: refusal.State, Cause: refusal.Detail}}, true
	case refusal.Messages == nil:
		return nil, false
	default:
		sent.Messages = refusal.Messages
	}
	for _, receipt := range sent.Messages {
		receipts = append(receipts, Receipt{Number: receipt.Number, Status: receipt.Status})
	}
	return receipts, true
}

func mayHaveStored(err error) bool {
	if refusal, ok := errors.AsType[*client.Refusal](err); ok {
		return refusal.Status >= http.StatusInternalServerError
	}
	silence, ok := errors.AsType[*client.NoAnswer](err)
	return !ok || silence.Sent
}

// tooMany reports whether fewer lines might be taken: by a flow that is nearly full, or that takes one at a time.
func tooMany(r *client.Refusal) bool {
	return r.Line == 0 && (r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestEntityTooLarge || r.Status == http.StatusUnprocessableEntity)
}

func (s *Sender) stored(input Input, p part, receipts []Receipt) {
	lines := p.lines()
	for i := range receipts {
		receipts[i].File = input.Name
		if len(lines) == len(receipts) { // else the flow splits its documents
			receipts[i].Line = lines[i]
		}
	}
	s.observe(func(o Observer) { o.Stored(receipts, len(p.body)) })
}

func (s *Sender) observe(tell func(Observer)) {
	s.observing.Lock()
	defer s.observing.Unlock()
	tell(s.Observer)
}
