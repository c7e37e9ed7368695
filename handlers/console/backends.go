package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"millrace/domain"
	"millrace/internal/wire"
)

const (
	backendEventsRead = 2000
	outagesListed     = 5
	stripLength       = 24 * time.Hour
)

// outage is a stretch in which a backend was not called, or a source not read.
type outage struct {
	From, To     time.Time // To is zero while it lasts
	State        domain.BackendState
	Cause, Actor string
	X, Width     string // on the strip; empty if it ended before that begins
}

func (o outage) Took() time.Duration { return cmp.Or(o.To, time.Now()).Sub(o.From) }

type backendCard struct {
	wire.Backend
	Outages, Latest []outage // newest first
}

type backendsPage struct {
	Backends      []backendCard
	Sources       []sourceCard
	Strip         time.Duration
	Subscriptions []wire.Subscription
}

func (c *Console) backends(v *visit) error {
	events, err := c.service.BackendEvents(v.ctx(), backendEventsRead)
	backends := items[wire.Backend](&err)(c.service.Backends(v.ctx(), everything))
	page := backendsPage{Strip: stripLength, Subscriptions: items[wire.Subscription](&err)(c.service.Subscriptions(v.ctx(), everything))}
	if err != nil {
		return err
	}
	now := time.Now()
	if len(events) > 0 { // the strip claims nothing of the time before the events that were read
		page.Strip = max(time.Second, min(stripLength, now.Sub(events[len(events)-1].Time.UTC())))
	}
	if page.Sources, err = c.sourceCards(v, page.Strip); err != nil {
		return err
	}
	outages, err := outagesOf(events)
	if err != nil {
		return err
	}
	for _, backend := range backends {
		card := backendCard{Backend: backend, Outages: outages[backend.Name]}
		slices.Reverse(card.Outages)
		for i := range card.Outages {
			card.Outages[i].place(now, page.Strip)
		}
		card.Latest = card.Outages[:min(len(card.Outages), outagesListed)]
		page.Backends = append(page.Backends, card)
	}
	healthy := func(b backendCard) bool { return b.State == domain.BackendActive }
	troubled := slices.DeleteFunc(slices.Clone(page.Backends), healthy)
	page.Backends = append(troubled, slices.DeleteFunc(page.Backends, func(b backendCard) bool { return !healthy(b) })...)
	return show(v, live("backends", "Backends", "Backends"), page)
}

func (o *outage) place(now time.Time, strip time.Duration) {
	at := func(t time.Time) float64 { return 100 - 100*now.Sub(t).Seconds()/strip.Seconds() }
	if from, to := max(0, at(o.From)), at(cmp.Or(o.To, now)); to > 0 {
		o.X, o.Width = percent(min(from, 100-thinnestBar)), percent(max(thinnestBar, to-from))
	}
}

// outagesOf pairs events, which come newest first, into each backend's or source's outages, oldest first.
func outagesOf(events []domain.Record) (map[string][]outage, error) {
	outages := map[string][]outage{}
	for _, e := range slices.Backward(events) {
		data, err := domain.DecodeData(e.Type, domain.EventVersion, e.Data)
		if err != nil {
			return nil, fmt.Errorf("read event %d: %w", e.Position, err)
		}
		lasting := func(backend string) *outage {
			if past := outages[backend]; len(past) > 0 && past[len(past)-1].To.IsZero() {
				return &past[len(past)-1]
			}
			return nil
		}
		end := func(backend string) {
			if o := lasting(backend); o != nil {
				o.To = e.Time.UTC()
			}
		}
		begin := func(o domain.Outage, state domain.BackendState) {
			end(o.Backend)
			outages[o.Backend] = append(outages[o.Backend], outage{From: e.Time.UTC(), State: state, Cause: o.Cause, Actor: e.Actor})
		}
		switch d := data.(type) {
		case *domain.BackendSuspended:
			begin(d.Outage, domain.BackendIsSuspended)
		case *domain.BackendHalted:
			begin(d.Outage, domain.BackendIsHalted)
		case *domain.BackendProbeFailed:
			if lasting(d.Backend) == nil { // it began before the events that were read
				begin(d.Outage, domain.BackendIsSuspended)
			}
		case *domain.SourceSuspended:
			begin(domain.Outage{Backend: d.Source, Cause: d.Cause}, domain.BackendIsSuspended)
		case *domain.SourceResumed:
			end(d.Source)
		case *domain.BackendResumed:
			end(d.Backend)
		}
	}
	return outages, nil
}
