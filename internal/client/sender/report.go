package sender

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"millrace/domain"
	"millrace/internal/client/show"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

// The ways in which messages that were stored can still disappoint.
var (
	ErrConflict = errors.New("an id was reused with other content: see `millrace inbox --kind conflict`")
	ErrFailed   = errors.New("not every message completed")
	ErrPending  = errors.New("some messages are still pending; they are stored, so do not send them again")
)

// listed is how many receipts, and how many of each mishap, a person is shown.
const listed = 20

// Summary counts what a run sent.
type Summary struct {
	Messages   int `json:"messages"`
	Accepted   int `json:"accepted"`
	Duplicates int `json:"duplicates"`
	Conflicts  int `json:"conflicts"`
	// States counts the messages whose end was awaited.
	States map[domain.MessageState]int `json:"states,omitempty"`
}

// Report tells a person, or with JSON a script, how a run goes.
type Report struct {
	Out, Err io.Writer
	JSON     bool

	summary     Summary
	progress    *terminal.Progress
	done, total int64
	lastDelay   time.Time
	waiting     bool
	awaited     []domain.Number
	disappoints bool
}

// Run sends the inputs, waits for the messages' ends if the sender is set to, and sums up.
func (r *Report) Run(ctx context.Context, s *Sender, inputs []Input) error {
	r.progress, r.waiting, r.summary.States = terminal.NewProgress(r.Err), s.Wait, map[domain.MessageState]int{}
	for _, input := range inputs {
		r.total += input.Size
	}
	began := time.Now()
	s.Observer = r
	err := s.Send(ctx, inputs)
	if err == nil && len(r.awaited) > 0 {
		if !s.Wait { // else the hub has done some of the waiting
			began = time.Now()
		}
		err = r.await(ctx, s, began.Add(s.Patience))
	}
	r.progress.Hide()
	r.sumUp()
	switch {
	case err != nil:
		return err
	case r.disappoints:
		return ErrFailed
	case r.summary.Conflicts > 0:
		return ErrConflict
	case r.summary.States[domain.Pending] > 0:
		return ErrPending
	default:
		return nil
	}
}

// Stored lists the first receipts, and later ones that need attention.
func (r *Report) Stored(receipts []Receipt, bytes int) {
	var text strings.Builder
	for _, receipt := range receipts {
		r.count(receipt)
		switch {
		case r.JSON:
			show.Value(&text, receipt)
		case r.summary.Messages <= listed, receipt.Cause != "", receipt.Status == wire.Conflict && r.summary.Conflicts <= listed:
			receipt.describe(&text)
		}
	}
	if text.Len() > 0 {
		r.progress.Hide()
		fmt.Fprint(r.Out, text.String())
	}
	r.done += int64(bytes)
	r.progress.Show(r.done, r.total, terminal.Count(r.summary.Messages, "message", "messages")+" sent")
}

func (r *Report) count(receipt Receipt) {
	r.summary.Messages++
	switch receipt.Status {
	case wire.Accepted:
		r.summary.Accepted++
	case wire.Duplicate:
		r.summary.Duplicates++
	case wire.Conflict:
		r.summary.Conflicts++
		return
	default:
		r.summary.States[receipt.State]++
		r.disappoints = r.disappoints || receipt.Cause != ""
		return
	}
	if r.waiting {
		r.awaited = append(r.awaited, receipt.Number)
	}
}

func (r Receipt) describe(out io.Writer) {
	where := r.File
	if r.Line > 0 {
		where += fmt.Sprint(":", r.Line)
	}
	switch {
	case r.Status == wire.Duplicate:
		terminal.Say(out, "%s: duplicate of message %d", where, r.Number)
	case r.Status == wire.Conflict:
		terminal.Say(out, "%s: conflict, kept in the inbox as message %d", where, r.Number)
	case r.Status == wire.Accepted:
		terminal.Say(out, "%s: accepted as message %d", where, r.Number)
	case r.Cause != "":
		terminal.Say(out, "%s: message %d is %s: %s", where, r.Number, r.State, r.Cause)
	default:
		terminal.Say(out, "%s: message %d is %s, with the result %s", where, r.Number, r.State, r.Result)
	}
}

// Delayed explains a pause, though not each of a long run of them.
func (r *Report) Delayed(cause error) {
	if time.Since(r.lastDelay) > 30*time.Second {
		r.lastDelay = time.Now()
		r.progress.Hide()
		terminal.Say(r.Err, "waiting to send again: %v", cause)
	}
}

func (r *Report) await(ctx context.Context, s *Sender, until time.Time) error {
	ends, err := s.Await(ctx, r.awaited, until, func(left int) {
		r.progress.Show(int64(len(r.awaited)-left), int64(len(r.awaited)), "waiting for the messages to end")
	})
	r.progress.Hide()
	if err != nil {
		return fmt.Errorf("everything is stored, but waiting for it failed: %w", err)
	}
	for _, state := range domain.MessageStates() {
		numbers := ends[state]
		if len(numbers) > 0 {
			r.summary.States[state] += len(numbers)
		}
		if state == domain.Completed {
			continue
		}
		r.disappoints = r.disappoints || (state != domain.Pending && len(numbers) > 0)
		for _, number := range numbers[:min(len(numbers), listed)] {
			if m, err := s.Client.Message(ctx, number); err == nil { // the counts stand without it
				terminal.Say(r.Err, "message %d is %s", number, show.Standing(m.Value))
			}
		}
	}
	return nil
}

func (r *Report) sumUp() {
	s := r.summary
	if r.JSON {
		show.Value(r.Out, struct {
			Summary Summary `json:"summary"`
		}{s})
		return
	}
	var counts []string
	add := func(n int, one, many string) {
		if n > 0 {
			counts = append(counts, terminal.Count(n, one, many))
		}
	}
	add(s.Accepted, "accepted", "accepted")
	add(s.Duplicates, "duplicate", "duplicates")
	add(s.Conflicts, "conflict", "conflicts")
	for _, state := range domain.MessageStates() {
		add(s.States[state], string(state), string(state))
	}
	if s.Messages > 0 {
		terminal.Say(r.Out, "Sent %s: %s.", terminal.Count(s.Messages, "message", "messages"), strings.Join(counts, ", "))
	}
}
