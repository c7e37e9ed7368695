package backends

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"millrace/internal/config"
)

// HTTP calls one backend. It is safe for concurrent use.
type HTTP struct {
	base     url.URL // without its user
	basePath string  // percent-encoded
	host     string  // a configured Host header
	address  string
	timeout  time.Duration
	header   http.Header // shared by all requests, so never changed
	basic    []string    // the Authorization header of basic sign-in
	tokens   *tokenSource
	signer   *standardwebhooks.Webhook
	secrets  redactor

	pooled *http.Transport
	// single opens a connection for each call. net/http resends a request by itself only on a connection that was
	// used before, and a new one cannot have gone stale, which would leave the outcome in doubt for no reason.
	single *http.Transport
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
	h.host = h.header.Get("Host")
	h.header.Del("Host")
	if credentials := basicCredentials(backend, base); credentials != "" {
		h.basic = []string{"Basic " + credentials}
	}
	if !backend.SigningSecret.IsZero() {
		if h.signer, err = standardwebhooks.NewWebhook(backend.SigningSecret.Reveal()); err != nil {
			return nil, fmt.Errorf("backend %q: read signing_secret: %w", backend.Name, err)
		}
	}
	if err := h.openTransports(backend); err != nil {
		return nil, fmt.Errorf("backend %q: %w", backend.Name, err)
	}
	return h, nil
}

// Address returns the backend's URL with its secrets hidden.
func (h *HTTP) Address() string { return h.address }

// Close drops the idle connections. Calls in progress finish, and then drop theirs.
func (h *HTTP) Close() {
	h.pooled.CloseIdleConnections()
	h.single.CloseIdleConnections()
}

var (
	errTimeout  = errors.New("the call timed out")
	errTooLarge = errors.New("the reply is too large")
)

// Call sends the request and reads the whole reply. It follows no redirect.
func (h *HTTP) Call(ctx context.Context, request *Request) Result {
	target, failure := h.target(request)
	if failure != nil {
		return Result{Failure: failure}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(request.Timeout, h.timeout), errTimeout)
	defer cancel()
	if h.tokens == nil {
		return h.exchange(ctx, request, target, nil)
	}
	token, failure := h.tokens.get(ctx, nil)
	if failure != nil {
		return Result{Failure: failure}
	}
	first := h.exchange(ctx, request, target, token)
	if first.Status != http.StatusUnauthorized {
		return first
	}
	second := Result{}
	if token, second.Failure = h.tokens.get(ctx, token); second.Failure == nil {
		second = h.exchange(ctx, request, target, token)
	}
	if second.Failure != nil {
		second.Failure.Sent = second.Failure.Sent || first.Resent
	} else {
		second.Resent = second.Resent || first.Resent
	}
	return second
}

// progress follows a request through the transport. Nothing is written before the transport has a connection, whereas
// reports of writing can come after a cancelled request has returned, so connections are what counts as sent.
type progress struct {
	trace       httptrace.ClientTrace
	connections atomic.Int32
	connected   atomic.Bool // false again while a resend is connecting
}

func (p *progress) follow(ctx context.Context) context.Context {
	p.trace.GetConn = func(string) { p.connected.Store(false) }
	p.trace.GotConn = func(httptrace.GotConnInfo) {
		p.connections.Add(1)
		p.connected.Store(true)
	}
	return httptrace.WithClientTrace(ctx, &p.trace)
}

func (h *HTTP) exchange(ctx context.Context, request *Request, target *url.URL, token *accessToken) Result {
	header, failure := h.headerFor(request, token)
	if failure != nil {
		return Result{Failure: failure}
	}
	outgoing := http.Request{Method: request.Method, URL: target, Host: h.host, Header: header}
	if body := request.Body; len(body) > 0 {
		outgoing.ContentLength = int64(len(body))
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		outgoing.Body = io.NopCloser(bytes.NewReader(body))
	}
	transport := h.pooled
	if request.Once {
		transport = h.single
	}
	var seen progress
	reply, err := transport.RoundTrip(outgoing.WithContext(seen.follow(ctx)))
	if err != nil {
		return Result{Failure: h.failure(ctx, err, &seen, request)}
	}
	defer reply.Body.Close()
	body, err := readBody(reply)
	if err != nil {
		return Result{Failure: h.failure(ctx, err, &seen, request)}
	}
	result := Result{
		Status:      reply.StatusCode,
		ContentType: reply.Header.Get("Content-Type"),
		Body:        h.secrets.redact(body),
		Resent:      seen.connections.Load() > 1,
	}
	if token != nil {
		result.Body = token.secrets.redact(result.Body)
	}
	if reply.StatusCode/100 != 2 {
		result.RetryAfter = retryAfter(reply.Header, time.Now())
	}
	return result
}

// trustedLength is the most that is allocated on the word of a Content-Length, before the bytes have come.
const trustedLength = 256 << 10

func readBody(reply *http.Response) ([]byte, error) {
	switch {
	case reply.Body == http.NoBody || reply.Request.Method == http.MethodHead ||
		reply.StatusCode == http.StatusSwitchingProtocols: // its Body is the raw connection, which no timeout covers
		return nil, nil
	case reply.ContentLength > MaxReply:
		return nil, errTooLarge
	case reply.ContentLength > 0 && reply.ContentLength <= trustedLength:
		body := make([]byte, reply.ContentLength)
		_, err := io.ReadFull(reply.Body, body)
		return body, err
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, MaxReply+1))
	if len(body) > MaxReply {
		return nil, errTooLarge
	}
	return body, err
}

const maxRetryAfter = time.Hour

func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The date is by the backend's clock, which may not agree with ours.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
