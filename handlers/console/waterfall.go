package console

import (
	"fmt"
	"slices"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
)

const (
	barsShown = 60
	// thinnestBar keeps a call of a millisecond visible beside a wait of an hour. It is in hundredths of the whole.
	thinnestBar = 0.5
)

// waterfall is where a message's time went.
type waterfall struct {
	Total   time.Duration
	Bars    []bar
	Omitted int // bars left out of the middle
}

type bar struct {
	Label    string
	Colour   colour
	From, To time.Time
	X, Width string
}

func (b bar) Took() time.Duration { return b.To.Sub(b.From) }

// timeline turns events into bars. Each stretch in which no call ran is named for what held the message.
type timeline struct {
	bars    []bar
	reached time.Time
	holding string // empty once it has ended
	colour  colour
}

const (
	forTurn   = "Waiting for its turn"
	forWorker = "Waiting for a worker"
)

var waitLabels = map[domain.WaitReason]string{
	domain.WaitPredecessor: forTurn, domain.WaitPool: forWorker, domain.WaitPaused: "Paused",
	domain.WaitBackend: "Waiting for its backend", domain.WaitCall: "Calling",
}

func (t *timeline) hold(label string, c colour) { t.holding, t.colour = label, c }

// wait fills the time up to a moment, unless it is too short to speak of.
func (t *timeline) wait(label string, c colour, to time.Time) {
	if label != "" && to.Sub(t.reached) >= domain.NoticeableDelay {
		t.bars = append(t.bars, bar{Label: label, Colour: c, From: t.reached, To: to})
	}
	if to.After(t.reached) {
		t.reached = to
	}
}

func (t *timeline) call(x domain.Exchange, label string, c colour) {
	began := x.Started.UTC()
	if x.Started == 0 {
		return // an expression failed, so there was none
	}
	if x.WaitedMicros > 0 && t.colour == plain {
		t.wait(t.holding, t.colour, began.Add(-time.Duration(x.WaitedMicros)*time.Microsecond))
		t.hold(forWorker, plain)
	}
	if x.Outage != nil {
		t.wait(t.holding, t.colour, x.Outage.From.UTC())
		t.wait("Waiting out an outage", warn, x.Outage.Until.UTC())
	}
	t.wait(t.holding, t.colour, began)
	label += x.Step
	if x.Chunk > 0 {
		label += fmt.Sprint(", chunk ", x.Chunk)
	}
	if x.Status != 0 {
		label += fmt.Sprint(" · ", x.Status)
	}
	ended := began.Add(time.Duration(x.Micros) * time.Microsecond)
	t.bars = append(t.bars, bar{Label: label, Colour: c, From: began, To: ended})
	t.wait("", plain, ended)
	if t.hold("Between steps", plain); c == bad {
		t.hold("Waiting to try again", warn)
	}
}

func (t *timeline) add(e wire.Event) {
	data, err := domain.DecodeData(e.Type, domain.EventVersion, e.Data)
	if err != nil {
		return // the history still lists it
	}
	then := func(label string, c colour) {
		t.wait(t.holding, t.colour, e.Time)
		t.hold(label, c)
	}
	switch d := data.(type) {
	case *domain.StepSucceeded:
		t.call(d.Exchange, "", good)
	case *domain.StepFailed:
		if t.call(d.Exchange, "", bad); d.Final {
			t.hold("Between steps", plain)
		}
	case *domain.CompensationSucceeded:
		t.call(d.Exchange, "Undo ", busy)
	case *domain.CompensationFailed:
		t.call(d.Exchange, "Undo ", bad)
	case *domain.MessageParked:
		if t.hold("Parked in its window", warn); d.Awaiting != "" {
			t.hold("Parked behind a gap", warn)
		}
	case *domain.MessageLate:
		if then(forTurn, plain); !d.Deliver {
			t.hold("In the inbox", bad)
		}
	case *domain.MessageFailed, *domain.MessageConflict, *domain.MessageUnreadable:
		then("In the inbox", bad)
	case *domain.MessageReleased, *domain.MessageRetried, *domain.StepResolved, *domain.CompensationResolved, *domain.MessageCancelling:
		then(forTurn, plain)
	case *domain.MessageCompleted, *domain.MessageDiscarded, *domain.MessageResolved, *domain.MessageCancelled, *domain.MessageReturned:
		if t.holding == "Between steps" {
			t.hold("Being recorded", plain)
		}
		then("", plain)
	}
}

func waterfallOf(m *wire.MessageDetail, now time.Time) waterfall {
	t := timeline{reached: m.AcceptedAt, holding: forTurn, colour: plain}
	for _, e := range m.Events {
		t.add(e)
	}
	if w := m.WaitingFor; w != nil && waitLabels[w.Reason] != "" && waitLabels[w.Reason] != t.holding {
		t.wait(t.holding, t.colour, w.Since.UTC())
		t.hold(waitLabels[w.Reason], warn)
	}
	if !m.State.Ended() {
		t.wait(t.holding, t.colour, now)
	}
	fall := waterfall{Total: max(t.reached.Sub(m.AcceptedAt), time.Microsecond), Bars: t.bars, Omitted: max(0, len(t.bars)-barsShown)}
	if fall.Omitted > 0 {
		fall.Bars = slices.Delete(fall.Bars, barsShown/2, barsShown/2+fall.Omitted)
	}
	for i := range fall.Bars {
		b := &fall.Bars[i]
		width := max(thinnestBar, 100*b.Took().Seconds()/fall.Total.Seconds())
		b.X, b.Width = percent(min(100-width, 100*b.From.Sub(m.AcceptedAt).Seconds()/fall.Total.Seconds())), percent(width)
	}
	return fall
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", max(0, share)) }
