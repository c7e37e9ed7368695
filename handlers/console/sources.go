package console

import (
	"fmt"
	"slices"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
)

type sourceCard struct {
	wire.Source
	Outages, Latest []outage // newest first
	Strip           time.Duration
}

// ByHand reports a suspension that no poll will end.
func (s sourceCard) ByHand() bool { return s.State == wire.SourceSuspended && s.Until == nil }

// sourceCards puts those with trouble first.
func (c *Console) sourceCards(v *visit, strip time.Duration) (cards []sourceCard, err error) {
	events, err := c.service.SourceEvents(v.ctx(), backendEventsRead)
	sources := items[wire.Source](&err)(c.service.Sources(v.ctx(), everything))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if len(events) == backendEventsRead {
		strip = max(time.Second, min(strip, now.Sub(events[len(events)-1].Time.UTC())))
	}
	outages, err := outagesOf(events)
	var healthy []sourceCard
	for _, source := range sources {
		card := sourceCard{Source: source, Outages: outages[source.Name], Strip: strip}
		slices.Reverse(card.Outages)
		for i := range card.Outages {
			card.Outages[i].place(now, strip)
		}
		if card.Latest = card.Outages[:min(len(card.Outages), outagesListed)]; source.Cause == "" {
			healthy = append(healthy, card)
		} else {
			cards = append(cards, card)
		}
	}
	return append(cards, healthy...), err
}

// sourceConcerns leaves out paused sources, whose flow is a concern already.
func sourceConcerns(sources []wire.Source) (all []concern) {
	for _, s := range sources {
		if s.State == wire.SourceSuspended {
			all = append(all, concern{
				Colour: warn, What: fmt.Sprintf("Source %s is suspended, so flow %s gets nothing from it", s.Name, s.Flow),
				Why: s.Cause, Fix: s.Fix, Since: s.Since, Probe: s.Until,
				Address: "/backends#source-" + s.Name, Link: "Details", Resume: address("/sources/resume", "name", s.Name),
			})
		}
	}
	return all
}

func (c *Console) suspendSource(resume bool) func(*visit) (outcome, error) {
	return func(v *visit) (outcome, error) {
		suspend := domain.SuspendSource{Source: v.value("name"), Resume: resume}
		return stopped("source", suspend.Source, "suspended", resume, "/backends"), c.service.SuspendSource(v.ctx(), suspend, v.caller.Actor(), v.reason())
	}
}
