package config

var outsideFlows = values{substituted: true}

func topKeys() keys {
	return keys{
		"pools": namedSchema("Workers that make calls. Give slow work its own pool, so that fast work passes it.",
			sectionSchema("A pool.", keys{"workers": outsideFlows.count("How many calls it makes at once. Default: 64.")})),
		"backends":      namedSchema("The outside systems that steps call.", sectionSchema("A backend.", backendKeys(outsideFlows))),
		"flows":         namedSchema("What happens to messages of each kind. Flows are recorded in the log, so they cannot hold ${...}.", sectionSchema("A flow.", flowKeys(values{}))),
		"lookups":       lookupsSchema(),
		"tokens":        namedSchema("Who may use the hub. Without tokens it listens only on loopback.", sectionSchema("A token.", tokenKeys(outsideFlows))),
		"sources":       namedSchema("Places from which the hub fetches messages.", sectionSchema("A source.", sourceKeys(outsideFlows))),
		"notify":        notifySchema(outsideFlows),
		"rtil":          rtilSchema(),
		"signatures":    signaturesSchema(),
		"subscriptions": namedSchema("Events to publish to backends.", sectionSchema("A subscription.", subscriptionKeys(outsideFlows))),
	}
}

func backendKeys(v values) keys {
	return withKindKeys(v, keys{
		"url":     textSchema("Required. Its address, to which a step's path is added."),
		"headers": mapSchema("Sent with every call, and kept hidden.", textSchema("The header's value.")),
		"timeout": v.duration("For a whole call, the reply's body included. Default: 30s, or less to fit a deadline."),
		"retry": sectionSchema("How a call that may succeed later is repeated.", keys{
			"attempts":    v.count("Attempts in all. Default: 8."),
			"backoff":     v.duration("The first pause, which doubles, with jitter. Default: 1s."),
			"max_backoff": v.duration("The longest pause. Default: 5m."),
		}),
		"suspend": sectionSchema("When the hub stops calling, to wait out an outage.", keys{
			"after":    v.count("Failures in a row. Default: 5."),
			"wait":     v.duration("The wait before the first probe, which doubles. Default: 5s."),
			"max_wait": v.duration("The longest wait. Default: 1m."),
		}),
		"on_status": statusSchema(v),
		"max_calls": v.count("The most calls at once. Default: no limit."),
		"rate":      v.matching("The most calls in a period, such as 100/s, 600/m or 5/10s. Default: no limit.", ` *[0-9]+ */.+`),
		"basic": sectionSchema("Basic authentication.", keys{
			"username": textSchema("Required. The user name."),
			"password": textSchema("Required. The password, best given as ${NAME}."),
		}),
		"oauth2": sectionSchema("OAuth2 client credentials.", keys{
			"token_url":     textSchema("Required. The address of the token endpoint."),
			"client_id":     textSchema("Required. The client's id."),
			"client_secret": textSchema("Required. The client's secret, best given as ${NAME}."),
			"scopes":        listSchema("The scopes to ask for.", textSchema("A scope.")),
			"params":        mapSchema("More parameters for the token endpoint, such as audience.", textSchema("The parameter's value.")),
		}),
		"tls":            tlsSchema(),
		"signing_secret": textSchema("Signs calls as Standard Webhooks: whsec_ and then the key in base64."),
	})
}

func statusSchema(v values) *schema {
	s := mapSchema("What a status means, by code or by class such as 5xx.", v.word("Its class.", "ok", "fail", "retry", "suspend", "halt"))
	s.PropertyNames = &schema{Pattern: "^[2-5]([0-9][0-9]|xx|XX)$"}
	return s
}

func tokenKeys(v values) keys {
	return keys{
		"secret": textSchema("Required. What the caller sends as its Bearer token, best given as ${NAME}."),
		"role":   v.word("Required. send: send to its flows, and see and cancel their messages. read: look. operate: everything.", "send", "read", "operate"),
		"flows":  listSchema("The flows of a send token.", textSchema("A flow's name.")),
	}
}

func subscriptionKeys(v values) keys {
	return keys{
		"backend": textSchema("Required. The backend that receives the events."),
		"path":    textSchema("Added to the backend's address."),
		"types":   listSchema("The events to publish. Default: all.", textSchema("A type, or a beginning such as message.*.")),
		"flows":   listSchema("The flows whose events are published. Default: all.", textSchema("A flow's name.")),
		"from":    v.word("Where in the log a new subscription begins. Default: start.", "start", "now"),
		"batch":   v.count("Events in a call, up to 1000. Default: 1."),
		"bodies":  v.boolean("Whether documents and replies are included. Default: false."),
	}
}
