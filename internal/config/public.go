package config

import (
	"fmt"
	"strings"
)

// Public returns the whole configuration as deterministic JSON with every secret hidden. Under "flows" are the flows'
// Definitions. Two configurations that differ only in their secrets give the same bytes.
func (c *Config) Public() []byte {
	pools, backends, flows, tokens := object{}, object{}, object{}, object{}
	for name, pool := range c.Pools {
		pools[name] = object{"workers": pool.Workers}
	}
	for name, backend := range c.Backends {
		backends[name] = backend.describe()
	}
	for name, flow := range c.Flows {
		flows[name] = flow.describe()
	}
	for name, token := range c.Tokens {
		o := object{"secret": token.Secret, "role": token.Role}
		o.putIf(len(token.Flows) > 0, "flows", token.Flows)
		tokens[name] = o
	}
	subscriptions := object{}
	for name, subscription := range c.Subscriptions {
		subscriptions[name] = subscription.describe()
	}
	whole := object{
		"pools":    c.conceal("pools", pools),
		"backends": c.conceal("backends", backends),
		"flows":    flows,
		"tokens":   c.conceal("tokens", tokens),
	}
	whole.putIf(len(subscriptions) > 0, "subscriptions", c.conceal("subscriptions", subscriptions))
	whole.putIf(len(c.Sources) > 0, "sources", c.describeSources())
	whole.putIf(len(c.Notify) > 0, "notify", c.conceal("notify", describeNotify(c.Notify)))
	whole.putIf(len(c.RTIL) > 0, "rtil", c.conceal("rtil", describeRTIL(c.RTIL)))
	whole.putIf(len(c.Signatures) > 0, "signatures", describeSignatures(c.Signatures))
	whole.putIf(len(c.Lookups) > 0, "lookups", c.conceal("lookups", describeLookups(c.Lookups)))
	return whole.encode()
}

// shownURL is an address whose secret parts are hidden already.
type shownURL string

// conceal hides the values, at or below path, that are secrets only because of where they came from.
func (c *Config) conceal(path string, value any) any {
	switch value := value.(type) {
	case shownURL:
		return value
	case object:
		for key, child := range value {
			value[key] = c.conceal(path+"."+key, child)
		}
		return value
	case []string:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = c.conceal(fmt.Sprintf("%s[%d]", path, i), item)
		}
		return items
	}
	if c.concealed[path] {
		return Hidden
	}
	return value
}

func (b *Backend) describe() object {
	o := object{
		"kind": b.Kind,
		"url":  shownURL(b.Address()),
		"retry": object{
			"attempts":    b.Retry.Attempts,
			"backoff":     formatDuration(b.Retry.Backoff),
			"max_backoff": formatDuration(b.Retry.MaxBackoff),
		},
		"suspend": b.Suspend.describe(),
		"timeout": formatDuration(b.Timeout),
	}
	rules := object{}
	for status, class := range b.OnStatus {
		rules[status] = class
	}
	o.putIf(len(rules) > 0, "on_status", rules)
	o.putIf(len(b.Headers) > 0, "headers", b.Headers)
	o.putIf(b.MaxCalls > 0, "max_calls", b.MaxCalls)
	o.putIf(b.Rate.Calls > 0, "rate", b.Rate.String())
	o.putIf(!b.SigningSecret.IsZero(), "signing_secret", Hidden)
	o.putIf(b.Basic != nil, "basic", object{"username": Hidden, "password": Hidden})
	if b.OAuth2 != nil {
		grant := object{"token_url": shownURL(b.TokenAddress()), "client_id": b.OAuth2.ClientID, "client_secret": Hidden}
		grant.putIf(len(b.OAuth2.Scopes) > 0, "scopes", b.OAuth2.Scopes)
		grant.putIf(len(b.OAuth2.Params) > 0, "params", b.OAuth2.Params)
		o["oauth2"] = grant
	}
	if b.TLS != nil {
		o["tls"] = b.TLS.describe()
	}
	if b.Settings != nil {
		b.Settings.describe(o)
	}
	return o
}

func (s Suspend) describe() object {
	return object{"after": s.After, "wait": formatDuration(s.Wait), "max_wait": formatDuration(s.MaxWait)}
}

// String gives the rate as the configuration would, such as 100/s.
func (r Rate) String() string {
	period := formatDuration(r.Per)
	if len(period) == len("1s") {
		period = strings.TrimPrefix(period, "1")
	}
	return fmt.Sprintf("%d/%s", r.Calls, period)
}
