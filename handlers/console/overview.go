package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/config"
	"millrace/internal/wire"
)

// causesShown keeps the inbox from pushing the rest off the first screen.
const causesShown = 4

// concern is something that needs attention: what is wrong, why, and what to do.
type concern struct {
	Colour         colour
	What, Why, Fix string
	Since          time.Time
	Probe          *time.Time
	Address, Link  string // where to look
	Resume         string // the address of the action that ends it
}

// Key tells the script that this is the same concern, though its figures have changed.
func (c concern) Key() string {
	return c.Address + " " + c.Resume + " " + strings.Map(dropFigures, c.What)
}

func dropFigures(r rune) rune {
	if unicode.IsDigit(r) || r == ',' {
		return -1
	}
	return r
}

type overviewPage struct {
	Concerns   []concern
	MoreCauses bool
	Pending    int64
	Vantage    string
	Flows      []flowCard
	Plots      []plot
}

type flowCard struct {
	wire.Flow
	Order string
	Steps []stepCard
}

type stepCard struct {
	Name                 string
	Backend              wire.Backend
	Queued, Busy, Failed int
	Work                 wire.Times
}

// survey is everything that the overview is made of.
type survey struct {
	flows         []wire.Flow
	definitions   map[string]*config.Flow
	backends      []wire.Backend
	sources       []wire.Source
	pools         []wire.Pool
	causes        []wire.Cause
	subscriptions []wire.Subscription
	paused        []wire.Group
	nodes         []wire.Node
	mishaps       operations.Mishaps
}

// items keeps the first error of several lists.
func items[T any](failure *error) func(wire.List[T], error) []T {
	return func(list wire.List[T], err error) []T {
		*failure = cmp.Or(*failure, err)
		return list.Items
	}
}

func (c *Console) overview(v *visit) error {
	definitions, err := c.service.Definitions()
	if err == nil {
		err = c.service.Ready()
	}
	if err != nil {
		return err
	}
	s := survey{
		definitions:   definitions,
		flows:         items[wire.Flow](&err)(c.service.Flows(v.ctx(), everything)),
		backends:      items[wire.Backend](&err)(c.service.Backends(v.ctx(), everything)),
		sources:       items[wire.Source](&err)(c.service.Sources(v.ctx(), everything)),
		pools:         items[wire.Pool](&err)(c.service.Pools(everything)),
		causes:        items[wire.Cause](&err)(c.service.Causes(v.ctx(), wire.InboxFilter{}, causesListed)),
		subscriptions: items[wire.Subscription](&err)(c.service.Subscriptions(v.ctx(), everything)),
		paused:        items[wire.Group](&err)(c.service.Groups(v.ctx(), groupsIn(domain.StatePaused), v.paging())),
		nodes:         items[wire.Node](&err)(c.service.Nodes(v.ctx(), everything)),
	}
	if err == nil {
		s.mishaps, err = c.service.Mishaps(v.ctx())
	}
	if err != nil {
		return err
	}
	page := overviewPage{Concerns: s.concerns(), MoreCauses: len(s.causes) > causesShown, Plots: plots(c.history.all()), Vantage: vantage(s.nodes)}
	for _, flow := range s.flows {
		page.Pending += flow.Pending
		if definition := definitions[flow.Name]; definition != nil {
			page.Flows = append(page.Flows, s.card(flow, definition))
		}
	}
	return show(v, live("overview", "Overview", "Overview"), page)
}

// concerns puts first what stops the most.
func (s *survey) concerns() (all []concern) {
	for _, b := range s.backends {
		if b.State != domain.BackendActive {
			all = append(all, concern{
				Colour: tone(string(b.State)), What: fmt.Sprintf("Backend %s is %s, with %s waiting", b.Name, b.State, counted(b.Waiting, "message", "messages")),
				Why: b.Cause, Fix: b.Fix, Since: b.Since, Probe: b.Until,
				Address: "/backends", Link: "Details", Resume: address("/backends/resume", "name", b.Name),
			})
		}
	}
	all = slices.Concat(all, nodeConcerns(s.nodes), sourceConcerns(s.sources))
	for _, flow := range s.flows {
		if flow.Paused {
			all = append(all, concern{
				Colour: warn, What: fmt.Sprintf("Flow %s is paused, with %s waiting", flow.Name, counted(flow.Pending, "message", "messages")),
				Why: "It accepts messages, but makes no calls", Address: address("/audit", "flow", flow.Name), Link: "Who paused it",
				Resume: address("/flows/resume", "name", flow.Name),
			})
		}
	}
	for _, cause := range s.causes[:min(len(s.causes), causesShown)] {
		all = append(all, concern{Colour: bad, What: causeRow{cause}.Headline(), Why: cause.Cause, Fix: cause.Fix, Address: causeRow{cause}.Look(), Link: "Open"})
	}
	all = append(all, mishapConcerns(s.mishaps)...)
	for _, sub := range s.subscriptions {
		if sub.State == wire.SubscriptionRetrying {
			all = append(all, concern{Colour: warn, What: "Subscription " + sub.Name + " cannot deliver", Why: sub.Cause, Fix: sub.Fix, Address: "/backends", Link: "Details"})
		}
	}
	for _, pool := range s.pools {
		// With workers to spare, what it waits for is a backend or a limit, not the pool.
		if pool.Diagnosis != "" && pool.Busy >= pool.Workers {
			all = append(all, concern{Colour: warn, What: "Calls wait in pool " + pool.Name, Why: pool.Diagnosis, Address: "/pools", Link: "Pools"})
		}
	}
	if len(s.paused) > 0 {
		what := counted(len(s.paused), "group is", "groups are")
		if len(s.paused) == pageSize {
			what = "At least " + what
		}
		all = append(all, concern{Colour: warn, What: what + " paused", Why: "Messages there wait until someone resumes the group", Address: "/groups?state=paused", Link: "Open"})
	}
	return all
}

func (s *survey) card(flow wire.Flow, definition *config.Flow) flowCard {
	card := flowCard{Flow: flow, Order: orderOf(definition)}
	for _, step := range definition.Steps {
		shown := stepCard{Name: step.Name, Backend: wire.Backend{Name: strings.Join(step.Backends(), " or ")}}
		for _, backend := range s.backends {
			switch {
			case !slices.Contains(step.Backends(), backend.Name):
			case step.Choice == nil || backend.State != domain.BackendActive: // of several, one in trouble is named alone
				shown.Backend = backend
			case shown.Backend.State == "":
				shown.Backend.State = backend.State
			}
		}
		for _, pool := range s.pools {
			for _, use := range pool.Steps {
				if use.Flow == flow.Name && use.Step == step.Name {
					shown.Queued, shown.Busy, shown.Work = shown.Queued+use.Queued, shown.Busy+use.Busy, use.Work
				}
			}
		}
		for _, cause := range s.causes {
			if cause.Flow == flow.Name && cause.Step == step.Name {
				shown.Failed += cause.Count
			}
		}
		card.Steps = append(card.Steps, shown)
	}
	return card
}

func orderOf(flow *config.Flow) string {
	switch {
	case flow.Order.Mode == domain.OrderSequence:
		return "in sequence"
	case flow.Order.Mode == domain.OrderWindow:
		return "sorted within " + flow.Order.Window.String()
	case flow.Group != nil:
		return "in order of arrival"
	default:
		return "in any order"
	}
}
