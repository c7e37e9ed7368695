package config

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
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

func (b *Backend) readURL(f field) Secret {
	address, ok := b.readFilled(f)
	if !ok {
		return address
	}
	parsed, err := url.Parse(address.Reveal())
	switch {
	case !strings.HasPrefix(address.Reveal(), "http://") && !strings.HasPrefix(address.Reveal(), "https://"):
		f.fail("does not start with http:// or https://", "write it like https://erp.example.com/api")
	case err != nil || parsed.Hostname() == "" || !validPort(parsed.Port()) || strings.ContainsAny(address.Reveal(), "# "):
		f.fail("is not a valid address",
			"check the host and port; percent-encode spaces, # and any special characters of a password")
	}
	return address
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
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

func (b *Backend) readBasic(f field) *Basic {
	if !f.set() {
		return nil
	}
	f.section("username", "password")
	username, _ := b.readSecret(f.get("username").required("add the user name"))
	password, _ := b.readSecret(f.get("password").required(`add the password, or "" if there is none`))
	if strings.Contains(username.Reveal(), ":") {
		f.get("username").fail("holds a colon, which basic authentication cannot send", "put the password under password")
	}
	return &Basic{Username: username, Password: password}
}

func (b *Backend) readOAuth2(f field) *OAuth2 {
	if !f.set() {
		return nil
	}
	f.section("token_url", "client_id", "client_secret", "scopes", "params")
	grant := &OAuth2{
		TokenURL: b.readURL(f.get("token_url").required("add the address of the token endpoint")),
		ClientID: f.get("client_id").required("add the client's id").textOr(""),
		Scopes:   f.get("scopes").texts(),
		Params:   map[string]Secret{},
	}
	grant.ClientSecret, _ = b.readFilled(f.get("client_secret").required(`add it, like client_secret: "${CLIENT_SECRET}"`))
	for _, param := range f.get("params").pairs() {
		if param.key == "scope" {
			param.fail("has a key of its own", "list the scopes under scopes")
		}
		grant.Params[param.key], _ = b.readSecret(param)
	}
	return grant
}

func (b *Backend) readTLS(f field) *TLS {
	if !f.set() {
		return nil
	}
	const fromFile = `give PEM text, not a path: write "${file:PATH}"`
	f.section("cert", "key", "ca")
	if f.get("cert").set() || f.get("key").set() {
		f.get("cert").required("add the certificate that belongs to the key")
		f.get("key").required("add the private key that belongs to the certificate")
	}
	cert, hasCert := b.readFilled(f.get("cert"))
	key, hasKey := b.readFilled(f.get("key"))
	ca, hasCA := b.readFilled(f.get("ca"))
	checkCertificates := func(f field, pem Secret) bool {
		ok := x509.NewCertPool().AppendCertsFromPEM([]byte(pem.Reveal()))
		if !ok {
			f.fail("holds no certificate", fromFile)
		}
		return ok
	}
	if hasCA {
		checkCertificates(f.get("ca"), ca)
	}
	if hasCert && checkCertificates(f.get("cert"), cert) && hasKey {
		if _, err := tls.X509KeyPair([]byte(cert.Reveal()), []byte(key.Reveal())); err != nil {
			f.get("key").fail("is not the unencrypted private key of cert", "check that the two belong together, and "+fromFile)
		}
	}
	encrypted := func(address Secret) bool { return !strings.HasPrefix(address.Reveal(), "http://") }
	if !encrypted(b.URL) && (b.OAuth2 == nil || !encrypted(b.OAuth2.TokenURL)) {
		f.fail("has no effect on an http:// address", "use https://, or remove tls")
	}
	return &TLS{Cert: cert, Key: key, CA: ca}
}

func (b *Backend) readSigningSecret(f field) Secret {
	secret, ok := b.readFilled(f)
	if ok {
		if _, err := standardwebhooks.NewWebhook(secret.Reveal()); err != nil {
			f.fail("is not a Standard Webhooks secret", "write whsec_ followed by the key in base64")
		}
	}
	return secret
}

// checkOneSignIn refuses settings that would overwrite each other's Authorization header.
func (b *Backend) checkOneSignIn(f field) {
	var ways []string
	if parsed, err := url.Parse(b.URL.Reveal()); err == nil && parsed.User != nil {
		ways = append(ways, "the user in url")
	}
	if _, ok := b.Headers["Authorization"]; ok {
		ways = append(ways, "the Authorization header")
	}
	for _, key := range []string{"basic", "oauth2"} {
		if !f.get(key).set() {
			continue
		}
		if len(ways) > 0 {
			f.get(key).fail("is a second way to sign in, beside "+ways[0], "keep one; a later file takes a key away with null")
		}
		ways = append(ways, key)
	}
	if len(ways) == 2 && b.Basic == nil && b.OAuth2 == nil {
		f.get("url").fail("holds a user, beside the Authorization header", "keep one way to sign in")
	}
}
