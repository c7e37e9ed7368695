package traces

import (
	"slices"

	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"millrace/domain"
)

// chapter is one event of a story being told.
type chapter struct {
	*story
	event *domain.Event
	flow  *flowLabels
	out   *writer
	spans int // written for this event so far
}

// happened writes what the event itself records, from the message as it stood before.
func (c *chapter) happened() {
	e := c.event
	switch data := e.Data.(type) {
	case *domain.MessageAccepted, *domain.MessageConflict, *domain.MessageUnreadable:
		c.received()
	case *domain.StepSucceeded, *domain.CompensationSucceeded:
		c.called(nil)
	case *domain.StepFailed:
		c.called(&data.Setback)
	case *domain.CompensationFailed:
		c.called(&data.Setback)
	case *domain.StepSkipped:
		c.waited("wait", c.idle, e.Time)
		c.span("skip "+data.Step, e.Time, e.Time, c.flow.steps[data.Index].name)
	case *domain.MessageReleased, *domain.MessageLate:
		c.unparked()
	case *domain.StepSplit, *domain.StepRouted, *domain.CompensationStarted:
		c.waited("wait", c.idle, e.Time)
	case *domain.MessageRetried:
		c.acted("retry")
	case *domain.MessageDiscarded:
		c.acted("discard")
	case *domain.MessageResolved, *domain.StepResolved, *domain.CompensationResolved:
		c.acted("resolve")
	case *domain.MessageCancelling:
		c.acted("cancel")
	}
}

// ended writes the spans that the event has closed. The entry is the one that was open before it.
func (c *chapter) ended(entry *domain.Entry) {
	m, now := c.message, c.event.Time
	if c.inInbox != 0 && m.State != domain.Failed {
		c.span("inbox", c.inInbox, now, text(inboxKindKey, string(entry.Kind)), text(causeKey, entry.Cause))
	}
	if c.running == 0 || m.State == domain.Pending {
		return
	}
	if _, late := c.event.Data.(*domain.MessageLate); !late {
		c.unparked()
		if c.parked == 0 {
			c.waited("wait", c.idle, now)
		}
	}
	if c.undoing != 0 {
		c.span("compensate", c.undoing, now)
	}
	span := c.span(c.flow.processName, c.running, now,
		system, c.flow.destination, processName, processType, text(semconv.MessagingMessageIDKey, numeral(m.Number)), text(stateKey, string(m.State)))
	span.Kind = tracepb.Span_SPAN_KIND_CONSUMER
	switch m.State {
	case domain.Failed:
		failed(span, string(m.Entry().Kind), m.Entry().Cause)
	case domain.Returned:
		failed(span, string(m.Progress.Failure.Kind), m.Progress.Failure.Cause)
	default:
	}
}

// received writes the root. The log knows when the message was committed, but not when its request began.
func (c *chapter) received() {
	e, m := c.event, c.message
	span := c.out.span(c.story, c.root, c.flow.receiveName, e.Time, e.Time)
	span.Kind, span.ParentSpanId = tracepb.Span_SPAN_KIND_CONSUMER, nil
	if sender, continued := m.Sender(); continued {
		span.ParentSpanId = slices.Clone(sender.Span[:])
		span.Flags |= uint32(tracepb.SpanFlags_SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK)
	}
	span.Attributes = append(span.Attributes, system, c.flow.destination, receiveName, receiveType,
		text(semconv.MessagingMessageIDKey, numeral(m.Number)), integer(semconv.MessagingMessageBodySizeKey, int(m.Bytes)))
	addText(span, groupKey, e.Group)
	addText(span, idKey, e.ID)
	addText(span, actorKey, e.Actor)
	if entry := m.Entry(); entry != nil {
		failed(span, string(entry.Kind), entry.Cause)
	}
}

func (c *chapter) unparked() {
	if c.parked != 0 {
		c.span("parked", c.parked, c.event.Time, text(sequenceKey, string(c.message.Sequence)))
	}
}

// acted ends with its event, so that it sorts before what it caused. It leaves out the reason, which is free text.
func (c *chapter) acted(action string) {
	addText(c.span(action, c.event.Time-1, c.event.Time), actorKey, c.event.Actor)
}

// span writes a child of the root.
func (c *chapter) span(name string, from, until domain.Time, attributes ...*commonpb.KeyValue) *tracepb.Span {
	c.spans++
	span := c.out.span(c.story, c.message.Seed.SpanID("event", c.events, c.spans), name, from, until)
	span.Attributes = append(span.Attributes, attributes...)
	return span
}

// waited writes a wait, unless it is too short to matter.
func (c *chapter) waited(name string, from, until domain.Time, attributes ...*commonpb.KeyValue) {
	if until.Sub(from) >= domain.NoticeableDelay {
		c.span(name, from, until, attributes...)
	}
}
