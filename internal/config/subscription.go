package config

import (
	"slices"
	"strings"

	"millrace/domain"
)

// Subscription publishes chosen events to a backend.
type Subscription struct {
	Backend string
	Path    string
	Types   []string // names, or beginnings that end in *; empty chooses all
	Flows   []string // empty chooses all, and the events of no flow too
	From    From
	Batch   int // events a call; above one, each call is a CloudEvents batch
	Bodies  bool
}

// From says where in the log a new subscription begins.
type From string

// The choices for from.
const (
	FromStart From = "start"
	FromNow   From = "now"
)

const maxSubscriptionBatch = 1000

func decodeSubscriptions(f field, c *Config) map[string]Subscription {
	subscriptions := map[string]Subscription{}
	for _, s := range f.named() {
		s.section("backend", "path", "types", "flows", "from", "batch", "bodies")
		backend := s.get("backend").required("name the backend that receives the events")
		subscription := Subscription{
			Backend: backend.textOr(""),
			Path:    decodeFixedPath(s.get("path")),
			Types:   decodeChosen(s.get("types"), checkEventType),
			Flows:   decodeChosen(s.get("flows"), func(item field, name string) { checkKnown(item, "flow", name, c.Flows) }),
			From:    oneOf(s.get("from"), FromStart, FromStart, FromNow),
			Batch:   int(s.get("batch").integer(1, 1, maxSubscriptionBatch)),
			Bodies:  s.get("bodies").boolean(false),
		}
		checkKnown(backend, "backend", subscription.Backend, c.Backends)
		checkTakesEvents(backend, c.Backends[subscription.Backend])
		subscriptions[s.key] = subscription
	}
	return subscriptions
}

// decodeChosen reads a list that narrows a choice. An empty one is refused, since it could mean all or none.
func decodeChosen(f field, check func(item field, text string)) (chosen []string) {
	items := f.items()
	if f.set() && len(items) == 0 {
		f.failOnce("is empty", "list what is wanted, or remove the key to choose all")
	}
	for _, item := range items {
		if text, ok := item.required("give the item a value, or remove it").text(); ok {
			check(item, text)
			chosen = append(chosen, text)
		}
	}
	return chosen
}

func checkEventType(f field, pattern string) {
	if len(domain.TypesMatching(pattern)) > 0 {
		return
	}
	var families, types []string
	for _, t := range domain.EventTypes() {
		family, _, _ := strings.Cut(string(t), ".")
		families, types = append(families, family+".*"), append(types, string(t))
	}
	f.fail("there is no event type "+f.quoted(), suggest(pattern, append(slices.Compact(families), types...)))
}

func (s Subscription) describe() object {
	o := object{"backend": s.Backend, "from": s.From, "batch": s.Batch, "bodies": s.Bodies}
	o.putIf(s.Path != "", "path", s.Path)
	o.putIf(len(s.Types) > 0, "types", s.Types)
	o.putIf(len(s.Flows) > 0, "flows", s.Flows)
	return o
}
