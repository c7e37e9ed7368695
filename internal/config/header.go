package config

import (
	"net/http"

	"golang.org/x/net/http/httpguts"
)

// hubHeaders are written by the hub alone.
var hubHeaders = map[string]bool{
	"Idempotency-Key":   true,
	"Traceparent":       true,
	"Host":              true,
	"Content-Length":    true,
	"Transfer-Encoding": true,
	"Accept-Encoding":   true, // the hub must be able to read, bound and redact the reply
}

// headers returns the pairs of a map of headers, each with its canonical name as key.
func (f field) headers() []field {
	var headers []field
	seen := map[string]bool{}
	for _, pair := range f.pairs() {
		if !httpguts.ValidHeaderFieldName(pair.key) {
			// Not quoted: without a space after the colon, the value is part of the key.
			f.report(pair.at, f.path, "has a key that is not a header name",
				"use letters, digits and dashes, and put a space after the colon")
			continue
		}
		pair.key = http.CanonicalHeaderKey(pair.key)
		if pair.node.kind == kindBlank {
			f.report(pair.at, f.path, "has a header with no value", "give it one, and put quotes round a value with a comma")
			continue
		}
		if seen[pair.key] {
			pair.fail("is set twice, since case does not matter in header names", "spell it the same way in every place")
		}
		seen[pair.key] = true
		headers = append(headers, pair)
	}
	return headers
}

func (f field) refuseHubHeader() {
	if hubHeaders[f.key] {
		f.fail("is a header that the hub sets itself", "remove it")
	}
}
