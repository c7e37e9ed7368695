package traces

import (
	"context"
	"slices"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"millrace/domain"
)

// storiesKept bounds the unfinished messages in memory, to some 80 MB. Others are read back when their next event comes.
const storiesKept = 200_000

type historian interface {
	Histories(ctx context.Context, numbers []domain.Number, before domain.Position) ([]domain.Event, error)
}

// deriver turns pages of the log into spans.
type deriver struct {
	log      historian
	sampler  domain.Sampler
	origin   domain.Position // tracing was off up to here
	stories  map[domain.Number]*story
	capacity int
	out      writer
}

func newDeriver(log historian, versions Versions, sampler domain.Sampler, origin domain.Position) *deriver {
	return &deriver{
		log: log, sampler: sampler, origin: origin,
		stories: map[domain.Number]*story{}, capacity: storiesKept, out: writer{labels: newLabels(versions)},
	}
}

// derive gives the spans that end with a page's events. After an error it is of no more use.
func (d *deriver) derive(ctx context.Context, events []domain.Event) ([]*tracepb.Span, error) {
	if err := d.recall(ctx, events); err != nil {
		return nil, err
	}
	for i := range events {
		if err := d.tell(&events[i], true); err != nil {
			return nil, err
		}
	}
	d.forget(events)
	return d.out.take(), nil
}

func inStory(e *domain.Event) bool {
	_, duplicate := e.Data.(*domain.MessageDuplicate)
	return e.Message != 0 && !duplicate
}

// recall reads back the messages of a page that are not in memory.
func (d *deriver) recall(ctx context.Context, events []domain.Event) error {
	first := events[0].Position
	var missing []domain.Number
	for i := range events {
		if e := &events[i]; inStory(e) && domain.Position(e.Message) < first && d.stories[e.Message] == nil {
			missing = append(missing, e.Message)
		}
	}
	if missing == nil {
		return nil
	}
	slices.Sort(missing)
	history, err := d.log.Histories(ctx, slices.Compact(missing), first)
	if err != nil {
		return err
	}
	// A message that has not moved since tracing was turned on has no spans out yet, so its past goes now.
	traced := map[domain.Number]bool{}
	for i := range history {
		traced[history[i].Message] = history[i].Position > d.origin
	}
	for i := range history {
		if err := d.tell(&history[i], !traced[history[i].Message]); err != nil {
			return err
		}
	}
	return nil
}

// tell moves a message's story on by an event, writing spans if they are wanted.
func (d *deriver) tell(e *domain.Event, wanted bool) error {
	if !inStory(e) {
		return nil
	}
	s := d.stories[e.Message]
	if e.Position == domain.Position(e.Message) {
		var err error
		if s, err = newStory(e, d.sampler); err != nil {
			return err
		}
		d.stories[e.Message] = s
	}
	if s == nil { // its beginning has left the log for an archive
		return nil
	}
	return s.tell(e, &d.out, wanted && s.sampled)
}

// forget drops the messages that have ended or may lie in the inbox for days, and any beyond the capacity.
func (d *deriver) forget(events []domain.Event) {
	for i := range events {
		if s := d.stories[events[i].Message]; s != nil && s.message.State != domain.Pending {
			delete(d.stories, events[i].Message)
		}
	}
	for number := range d.stories {
		if len(d.stories) <= d.capacity {
			return
		}
		delete(d.stories, number)
	}
}
