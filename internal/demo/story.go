package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/client/show"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

const (
	flow = "orders"
	// patience is generous, for a busy machine.
	patience     = time.Minute
	pollInterval = 20 * time.Millisecond
)

// story acts on the stage, and narrates from the hub's log.
type story struct {
	*stage
	out  io.Writer
	pace time.Duration

	told    domain.Position
	names   map[domain.Number]string
	seen    map[domain.EventType]int // in this chapter
	pending map[domain.Number]bool
}

func newStory(stage *stage, options Options) *story {
	return &story{stage: stage, out: options.Out, pace: options.Pace, names: map[domain.Number]string{}, pending: map[domain.Number]bool{}}
}

func (s *story) tell(ctx context.Context) error {
	for i, chapter := range chapters {
		s.seen = map[domain.EventType]int{}
		fmt.Fprintf(s.out, "\n%d. %s\n\n", i+1, chapter.title)
		if err := chapter.tell(ctx, s); err != nil {
			return fmt.Errorf("the story did not hold in chapter %d (%s): %w", i+1, chapter.title, err)
		}
		if err := client.Sleep(ctx, 2*s.pace); err != nil {
			return err
		}
	}
	fmt.Fprintf(s.out, "\nThe story held, and the log has all of it: %d events.\n", s.told)
	return nil
}

// say prints a line about someone.
func (s *story) say(who, format string, args ...any) {
	terminal.Say(s.out, "   %-12s %s", who, fmt.Sprintf(format, args...))
}

// conclude prints what has been found to be true.
func (s *story) conclude(format string, args ...any) { terminal.Say(s.out, " > "+format, args...) }

// samples reads the orders in one of the example's files.
func (s *story) samples(name string) ([][]byte, error) {
	text, err := os.ReadFile(s.file(name))
	return bytes.Split(bytes.TrimSpace(text), []byte("\n")), err
}

// send sends an order, and tells what comes of it at once.
func (s *story) send(ctx context.Context, order []byte) (wire.Receipt, error) {
	sent, err := client.Do[wire.Sent](ctx, s.hub, client.Request{Method: http.MethodPost, Path: client.Path("flows", flow, "messages"), Body: order})
	if err != nil {
		return wire.Receipt{}, err
	}
	if err := client.Sleep(ctx, s.pace); err != nil {
		return wire.Receipt{}, err
	}
	return sent.Value.Messages[0], s.narrate(ctx)
}

// sendAll sends the orders in one of the example's files, one by one.
func (s *story) sendAll(ctx context.Context, name string) (numbers []domain.Number, err error) {
	orders, err := s.samples(name)
	for i := 0; i < len(orders) && err == nil; i++ {
		var receipt wire.Receipt
		receipt, err = s.send(ctx, orders[i])
		numbers = append(numbers, receipt.Number)
	}
	return numbers, err
}

// until narrates until the log has shown something.
func (s *story) until(ctx context.Context, what string, holds func() bool) error {
	for end := time.Now().Add(patience); time.Now().Before(end); {
		if err := s.narrate(ctx); err != nil || holds() {
			return err
		}
		if err := client.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	return fmt.Errorf("gave up waiting until %s", what)
}

func (s *story) untilSeen(ctx context.Context, event domain.EventType) error {
	return s.until(ctx, "the log has a "+string(event), func() bool { return s.seen[event] > 0 })
}

func (s *story) untilAllCompleted(ctx context.Context) error {
	return s.until(ctx, "every order is completed", func() bool { return len(s.pending) == 0 })
}

// narrate tells the events that are new.
func (s *story) narrate(ctx context.Context) error {
	events, err := client.All[wire.Event](ctx, s.hub, show.Events.Path, url.Values{"after": {fmt.Sprint(s.told)}})
	for _, e := range events {
		s.told = e.Position
		s.seen[e.Type]++
		who := "hub"
		if e.Message != nil {
			who = s.follow(*e.Message, e)
		}
		if !routine[e.Type] {
			s.say(who, "%s", show.Event(e))
		}
	}
	return err
}

// routine events would only lengthen the story.
var routine = map[domain.EventType]bool{
	"config.applied": true, "shards.taken": true, "shards.released": true, "backend.confirmed": true, "message.released": true, "message.completed": true, "compensation.started": true,
}

// follow keeps track of a message, and names it.
func (s *story) follow(number domain.Number, e wire.Event) string {
	switch e.Type {
	case "message.accepted":
		s.names[number], s.pending[number] = e.Group+" "+e.ID, true
	case "message.completed":
		delete(s.pending, number)
	}
	return s.names[number]
}
