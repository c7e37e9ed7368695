package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
)

func TestAWaterfallAccountsForAllOfAMessagesTime(t *testing.T) {
	at := func(seconds int) domain.Time { return domain.At(time.Unix(1_800_000_000+int64(seconds), 0)) }
	m := &wire.MessageDetail{Message: wire.Message{State: domain.Completed, AcceptedAt: at(0).UTC()}}
	add := func(seconds int, data domain.Data) {
		e := domain.Event{Time: at(seconds), Data: data}
		m.Events = append(m.Events, wire.EventOf(e.Record()))
	}
	call := func(began, status int, delay domain.Delay) domain.Exchange {
		return domain.Exchange{StepRef: domain.StepRef{Step: "tax"}, Status: status, Started: at(began), Micros: 1e6, Delay: delay}
	}
	add(0, &domain.MessageParked{Awaiting: "1"})
	add(10, &domain.MessageReleased{})
	add(16, &domain.StepFailed{Setback: domain.Setback{Exchange: call(15, 500, domain.Delay{WaitedMicros: 2e6})}})
	add(40, &domain.StepSucceeded{Exchange: call(39, 200, domain.Delay{WaitedMicros: 23e6, Outage: &domain.Spell{From: at(20), Until: at(39)}})})
	add(40, &domain.MessageCompleted{})

	fall := waterfallOf(m, at(1000).UTC())
	var bars []string
	for _, b := range fall.Bars {
		bars = append(bars, fmt.Sprint(b.Label, " ", b.Took()))
	}
	const want = "Parked behind a gap 10s, Waiting for its turn 3s, Waiting for a worker 2s, tax · 500 1s, " +
		"Waiting to try again 4s, Waiting out an outage 19s, tax · 200 1s"
	if got := strings.Join(bars, ", "); got != want || fall.Total != 40*time.Second {
		t.Errorf("the bars are %s, in %s; want %s", got, fall.Total, want)
	}
}
