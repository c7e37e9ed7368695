package config

import "maps"

func flowKeys(v values) keys {
	return keys{
		"split": textSchema("jq: the messages that one document holds, such as .orders[]."),
		"id":    textSchema("jq: the message's id, by which a repeat is recognised."),
		"group": textSchema("jq: the message's group. A group runs one message at a time. Default: messages are independent."),
		"order": sectionSchema("The order within a group. Default: that of arrival.", keys{
			"by":          textSchema("Required. jq: the value to order by."),
			"mode":        v.word("Required. sequence: numbers without holes. window: wait a while, then sort.", "sequence", "window"),
			"start":       v.integer("sequence: the first number. Default: 1."),
			"increment":   v.count("sequence: the step between numbers. Default: 1."),
			"gap_timeout": v.duration("sequence: how long a missing number is awaited. Default: 5m."),
			"on_gap":      v.word("sequence: then hold opens an inbox entry, and skip moves on. Default: hold.", "hold", "skip"),
			"window":      v.duration("window: how long a message is parked. Default: 30s."),
			"on_late":     v.word("Where a message goes that sorts before a released one. Default: inbox.", "inbox", "deliver"),
		}),
		"max_groups":   v.count("The most groups running at once. Default: no limit."),
		"capacity":     v.count("The most unfinished messages; past it, senders get 429. Default: 1000000."),
		"deadline":     v.duration("How long after acceptance a message fails. Default: never."),
		"on_failure":   v.word("hold the group, continue with its next message, or return the failure to the caller. Default: hold.", "hold", "continue", "return"),
		"pool":         textSchema("The pool that makes its calls. Default: default."),
		"result":       textSchema("jq: what a waiting caller gets. Default: the last step's reply."),
		"arrays":       listSchema("XML elements that are arrays even when single.", textSchema("An element's local name.")),
		"keep_headers": listSchema("The sender's headers that are recorded, as $headers.", textSchema("A header's name.")),
		"csv":          csvSchema(),
		"steps":        listSchema("Required. The calls to make, in order.", sectionSchema("A step.", stepKeys(v))),
	}
}

func stepKeys(v values) keys {
	step := withCallKeys(v, keys{
		"name":       textSchema("Required. Later steps read its reply as $steps.NAME."),
		"pool":       textSchema("The pool that makes this call. Default: the flow's."),
		"when":       textSchema("jq: the step is skipped unless this is true."),
		"repeatable": v.boolean("With false, a call whose outcome is unknown goes to the inbox instead of being repeated. Default: true."),
		"batch": sectionSchema("Lets several messages share one call.", keys{
			"size":    v.count("The most messages in a call. Default: 100."),
			"wait":    v.duration("How long a call waits to fill. Default: 10ms."),
			"body":    textSchema("jq: from the array of {key, body} to the request's body. Default: that array."),
			"replies": textSchema("jq: from the reply to the array of the messages' replies."),
		}),
		"for_each": sectionSchema("Cuts one message into several calls.", keys{
			"items":    textSchema("Required. jq: what to cut up, such as .lines[]."),
			"size":     v.count("Items in a call. Default: 100."),
			"parallel": v.count("Calls at once. Default: 4."),
		}),
		"compensate": sectionSchema("The call that undoes this step if the message fails or is cancelled.", withCallKeys(v, keys{
			"runbook": textSchema("What a person should do if the compensation fails."),
		})),
	})
	step["backend"] = destinationSchema()
	return step
}

func withCallKeys(v values, own keys) keys {
	method := v.word("The HTTP method. Default: POST.", "POST", "PUT", "PATCH", "DELETE", "GET", "HEAD", "OPTIONS")
	method.AnyOf = append(method.AnyOf, &schema{Type: "string", Pattern: "^([Pp](ost|ut|atch)|[Dd]elete|[Gg]et|[Hh]ead|[Oo]ptions)$"})
	maps.Copy(own, keys{
		"backend":   textSchema("The backend to call. Default: the one that its step called."),
		"template":  textSchema(`The request's body as literal XML, with \(...) values and <?each ...?> blocks.`),
		"method":    method,
		"path":      textSchema(`Added to the backend's address. It may interpolate, as in /documents/\($key).`),
		"query":     mapSchema("Parameters of the query.", textSchema("jq: the parameter's value.")),
		"headers":   mapSchema("Headers of the request.", textSchema(`jq: the header's value. Fixed text needs two pairs of quotes: '"text"'.`)),
		"body":      textSchema("jq: the request's body. Default: the message's own bytes."),
		"ok_if":     textSchema("jq, on a reply classed ok: false means that the call failed."),
		"classify":  textSchema("jq, on {status, body}: the reply's class, or null to leave that to on_status."),
		"on_status": statusSchema(v),
	})
	return withKindCallKeys(v, own)
}
