package config

import (
	"time"

	"golang.org/x/net/http/httpguts"
)

func decodeBackend(f field) *Backend {
	common := []string{"kind", "url", "timeout", "retry", "suspend", "on_status", "max_calls", "rate"}
	f.section(append(common, keysOfKinds(backendKind.backendKeys)...)...)
	b := &Backend{
		Name:     f.key,
		Timeout:  f.get("timeout").duration(30 * time.Second),
		Retry:    decodeRetry(f.get("retry")),
		Suspend:  decodeSuspend(f.get("suspend")),
		OnStatus: f.get("on_status").statusRules(),
		MaxCalls: f.get("max_calls").count(0),
		Rate:     f.get("rate").rate(),
	}
	b.timeoutUnset = !f.get("timeout").set() || f.faulty[f.get("timeout").path]
	b.decodeKind(f)
	return b
}

func decodeRetry(f field) Retry {
	f.section("attempts", "backoff", "max_backoff")
	// A value that is given bends the default of the other.
	limit := f.get("max_backoff").duration(longest)
	retry := Retry{Attempts: f.get("attempts").count(8), Backoff: f.get("backoff").duration(min(time.Second, limit))}
	retry.MaxBackoff = limit
	if !f.get("max_backoff").set() {
		retry.MaxBackoff = max(5*time.Minute, retry.Backoff)
	}
	if retry.MaxBackoff < retry.Backoff {
		f.get("max_backoff").fail("is shorter than backoff", "raise it, or lower backoff")
	}
	return retry
}

func decodeSuspend(f field) Suspend {
	f.section("after", "wait", "max_wait")
	wait := f.get("wait").duration(5 * time.Second)
	return Suspend{After: f.get("after").count(5), Wait: wait, MaxWait: max(wait, f.get("max_wait").duration(time.Minute))}
}

// readSecret reads a value that no mistake may quote.
func (b *Backend) readSecret(f field) (Secret, bool) {
	text, secrets, ok := f.textAndSecrets()
	b.Substituted = append(b.Substituted, secrets...)
	return NewSecret(text), ok
}

// readFilled reads a secret that may not be empty.
func (b *Backend) readFilled(f field) (Secret, bool) {
	secret, ok := b.readSecret(f)
	if ok && secret.IsZero() {
		f.fail("is empty", "give it a value; if it comes from a variable or file, check that")
		return secret, false
	}
	return secret, ok
}

func (b *Backend) readHeaders(f field) map[string]Secret {
	headers := map[string]Secret{}
	for _, header := range f.headers() {
		if header.key != "Host" { // a backend may be reached by one name and known by another
			header.refuseHubHeader()
		}
		value, ok := b.readSecret(header)
		if ok && !httpguts.ValidHeaderFieldValue(value.Reveal()) {
			header.fail("holds a line break or control character", "keep the value to one line")
		}
		headers[header.key] = value
	}
	return headers
}

func (b *Backend) readCredential(f field) Secret {
	secret, ok := b.readFilled(f)
	if ok {
		b.Credentials = append(b.Credentials, secret)
	}
	return secret
}
