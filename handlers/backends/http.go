package backends

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"millrace/internal/config"
)

// HTTP calls one backend. It is safe for concurrent use.
type HTTP struct {
	base     url.URL // without its user
	basePath string  // percent-encoded
	host     string  // the Host header
	address  string
	timeout  time.Duration
	header   http.Header // shared by all requests, so never changed
	basic    string      // the Authorization header of basic sign-in
	tokens   *tokenSource
	signer   *standardwebhooks.Webhook
	secrets  redactor

	route route
	idle  idlePool
}

// New prepares calls to a backend. It does not connect.
func New(backend *config.Backend) (*HTTP, error) {
	base, err := url.Parse(backend.URL.Reveal())
	if err != nil || base.Host == "" { // err would quote the URL
		return nil, fmt.Errorf("backend %q: url is not an address like https://erp.example.com/api", backend.Name)
	}
	h := &HTTP{
		base:     *base,
		basePath: base.EscapedPath(),
		address:  backend.Address(),
		timeout:  backend.Timeout,
		header:   http.Header{"User-Agent": {"millrace"}},
		secrets:  newRedactor(secretsOf(backend, base)),
	}
	h.base.User = nil
	for name, value := range backend.Headers {
		h.header.Set(name, value.Reveal())
	}
	h.host = cmp.Or(h.header.Get("Host"), base.Host)
	h.header.Del("Host")
	if credentials := basicCredentials(backend, base); credentials != "" {
		h.basic = "Basic " + credentials
	}
	if !backend.SigningSecret.IsZero() {
		if h.signer, err = standardwebhooks.NewWebhook(backend.SigningSecret.Reveal()); err != nil {
			return nil, fmt.Errorf("backend %q: read signing_secret: %w", backend.Name, err)
		}
	}
	if err := h.prepareConnections(backend); err != nil {
		return nil, fmt.Errorf("backend %q: %w", backend.Name, err)
	}
	return h, nil
}

// Address returns the backend's URL with its secrets hidden.
func (h *HTTP) Address() string { return h.address }

// Close drops the idle connections. Calls in progress finish, and then drop theirs.
func (h *HTTP) Close() { h.idle.close() }

// Call sends the request and reads the whole reply. It follows no redirect.
func (h *HTTP) Call(ctx context.Context, request *Request) Result {
	target, failure := h.target(request)
	if failure != nil {
		return Result{Failure: failure}
	}
	deadline := time.Now().Add(cmp.Or(request.Timeout, h.timeout))
	if h.tokens == nil {
		return h.exchange(ctx, request, target, deadline, nil)
	}
	signingIn, cancel := context.WithDeadlineCause(ctx, deadline, errTimeout)
	defer cancel()
	token, failure := h.tokens.get(signingIn, nil)
	if failure != nil {
		return Result{Failure: failure}
	}
	first := h.exchange(ctx, request, target, deadline, token)
	if first.Status != http.StatusUnauthorized {
		return first
	}
	second := Result{}
	if token, second.Failure = h.tokens.get(signingIn, token); second.Failure == nil {
		second = h.exchange(ctx, request, target, deadline, token)
	}
	if second.Failure != nil {
		second.Failure.Sent = second.Failure.Sent || first.Resent
	} else {
		second.Resent = second.Resent || first.Resent
	}
	return second
}
