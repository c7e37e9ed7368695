package config

import "time"

// Notify says who is told about the inbox, stuck messages and outages, and how soon.
type Notify struct {
	Backend    string
	To         []string // of a mail backend
	Path       string   // of an HTTP backend
	MaxErrors  int
	Every      time.Duration
	StuckAfter time.Duration
}

// MaxRecipients is the most that one mail may have: the fewest that a server must take.
const MaxRecipients = 100

func decodeNotify(f field, backends map[string]*Backend) map[string]Notify {
	all := map[string]Notify{}
	for _, n := range f.named() {
		n.section("backend", "to", "path", "max_errors", "every", "stuck_after")
		named := n.get("backend").required("name the mail or HTTP backend that carries the notices")
		rule := Notify{
			Backend:    named.textOr(""),
			Path:       decodeFixedPath(n.get("path")),
			MaxErrors:  n.get("max_errors").count(50),
			Every:      n.get("every").duration(15 * time.Minute),
			StuckAfter: n.get("stuck_after").duration(15 * time.Minute),
		}
		for _, item := range n.get("to").items() {
			if item.required("give the item an address, or remove it").mailbox() != nil {
				rule.To = append(rule.To, item.textOr(""))
			}
		}
		checkKnown(named, "backend", rule.Backend, backends)
		if backend := backends[rule.Backend]; backend != nil && backend.Kind != "" {
			checkCarrier(n, backend.Kind)
		}
		all[n.key] = rule
	}
	return all
}

func checkCarrier(n field, kind BackendKind) {
	switch to, path := n.get("to"), n.get("path"); {
	case kind != KindMail && kind != KindHTTP:
		n.get("backend").fail("is of kind "+string(kind)+", which cannot carry notices", "name a backend of kind mail or http")
	case kind == KindHTTP && to.set():
		to.failOnce("does not apply to a webhook", "remove it, or name a backend of kind mail")
	case kind == KindMail && path.set():
		path.failOnce("does not apply to mail", "remove it")
	case kind == KindMail && (len(to.items()) == 0 || len(to.items()) > MaxRecipients):
		to.failOnce("must list from 1 to 100 addresses", "write it like to: [ops@example.com]")
	}
}

func describeNotify(all map[string]Notify) object {
	described := object{}
	for name, n := range all {
		o := object{"backend": n.Backend, "max_errors": n.MaxErrors, "every": formatDuration(n.Every), "stuck_after": formatDuration(n.StuckAfter)}
		o.putIf(len(n.To) > 0, "to", n.To)
		o.putIf(n.Path != "", "path", n.Path)
		described[name] = o
	}
	return described
}

func notifySchema(v values) *schema {
	return namedSchema("Who is told about the inbox, stuck messages and outages.", sectionSchema("One audience.", keys{
		"backend":     textSchema("Required. A backend of kind mail, or http for a webhook."),
		"to":          listSchema("Required for mail. The recipients.", textSchema("An address.")),
		"path":        textSchema("Added to a webhook's address."),
		"max_errors":  v.count("A digest goes out as soon as it has this many inbox entries. Default: 50."),
		"every":       v.duration("The longest that an inbox entry waits for its digest. Default: 15m."),
		"stuck_after": v.duration("How long a message may be pending before a digest names it. Default: 15m."),
	}))
}
