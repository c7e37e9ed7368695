// Package client talks to a hub's API.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"millrace/internal/terminal"
	"millrace/internal/wire"
)

const (
	connectTimeout = 10 * time.Second
	// lookTimeout bounds reading only: an action, or a sender that waits, may rightly take longer.
	lookTimeout = time.Minute
	// MaxConnections is how many connections are kept open for reuse.
	MaxConnections = 64
)

// Client is safe for concurrent use.
type Client struct {
	base  *url.URL
	token string
	http  *http.Client

	transport *http.Transport
}

// New prepares requests to the hub at an address. It does not connect.
func New(address, token string) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("--hub is not a URL such as http://127.0.0.1:8080")
	}
	if token = strings.TrimSpace(token); token != terminal.Line(token) {
		return nil, errors.New("--token holds a control character: copy it again")
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout, MaxIdleConnsPerHost: MaxConnections,
	}
	// A redirect would turn a POST into a GET, whose 200 would pass for the action's.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: token, transport: transport, http: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Trust names the authorities of an https hub, in place of the system's. Call it before any request.
func (c *Client) Trust(authorities *x509.CertPool) {
	c.transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
}

// Path joins segments under /v1. Each may hold any text, even "..".
func Path(segments ...string) string {
	path := "/v1"
	for _, segment := range segments {
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	return path
}

// Refusal is an answer other than 2xx.
type Refusal struct {
	wire.Problem
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	if r.Status == http.StatusUnauthorized {
		return "this hub needs one of its tokens: set MILLRACE_TOKEN, or pass --token"
	}
	return terminal.Line(r.Detail)
}

// NoAnswer means that the hub was not reached, or that the connection broke.
type NoAnswer struct {
	Hub string
	// Sent is false only if the request certainly did not arrive.
	Sent  bool
	Cause error
}

func (e *NoAnswer) Unwrap() error { return e.Cause }
func (e *NoAnswer) Error() string {
	if e.Sent {
		return fmt.Sprintf("no answer from the hub at %s: %v", e.Hub, e.Cause)
	}
	return fmt.Sprintf("cannot reach the hub at %s: %v; start it with `millrace serve`, or name another with --hub", e.Hub, e.Cause)
}

// Unavailable reports whether the same request may succeed later.
func Unavailable(err error) bool {
	if r, ok := errors.AsType[*Refusal](err); ok {
		fromProxy := r.Number == 0 && (r.Status == http.StatusBadGateway || r.Status == http.StatusGatewayTimeout)
		return fromProxy || r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable
	}
	_, silent := errors.AsType[*NoAnswer](err)
	return silent
}

// Request is one request. Its path comes from [Path].
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
}

// Answer is the body of a 2xx, both read and as it came.
type Answer[T any] struct {
	Value T
	JSON  []byte
}

// Do makes a request. Its error is usually a [Refusal] or a [NoAnswer].
func Do[T any](ctx context.Context, c *Client, request Request) (answer Answer[T], err error) {
	body, err := c.exchange(ctx, request)
	switch {
	case err != nil:
		return answer, err
	case json.Unmarshal(body, &answer.Value) != nil:
		return answer, fmt.Errorf("%s did not answer as a Millrace hub does: check --hub", c.base.Redacted())
	}
	answer.JSON = bytes.TrimSpace(body)
	return answer, nil
}

// Get reads one resource.
func Get[T any](ctx context.Context, c *Client, path string, query url.Values) (Answer[T], error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return Do[T](ctx, c, Request{Method: http.MethodGet, Path: path, Query: query})
}

// start returns once the answer has begun.
func (c *Client) start(ctx context.Context, r Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.base.String()+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, c.noAnswer(err)
	}
	request.URL.RawQuery = r.Query.Encode()
	request.Header.Set("Content-Type", "application/json")
	for name, values := range r.Header {
		request.Header[name] = values
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.noAnswer(err)
	}
	return response, nil
}

// exchange returns the body of a 2xx.
func (c *Client) exchange(ctx context.Context, r Request) ([]byte, error) {
	response, err := c.start(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, c.noAnswer(err)
	}
	if response.StatusCode/100 != 2 {
		return nil, c.refusal(response, body)
	}
	return body, nil
}

func (c *Client) noAnswer(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok { // waiting will not mend it
		return fmt.Errorf("the hub at %s is not trusted: %w; name its authority with --ca, and use a host name that its certificate has", c.base.Redacted(), err)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return &NoAnswer{Hub: c.base.Redacted(), Cause: failed.Err}
	}
	return &NoAnswer{Hub: c.base.Redacted(), Sent: true, Cause: err}
}

func (c *Client) refusal(response *http.Response, body []byte) *Refusal {
	r := &Refusal{}
	if json.Unmarshal(body, &r.Problem) != nil || r.Detail == "" {
		r.Problem = wire.Problem{Detail: fmt.Sprintf("%s answered %s, and not as a Millrace hub does: check --hub, and any proxy before it", c.base.Redacted(), response.Status)}
	}
	r.Status = response.StatusCode
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 31); err == nil {
		r.RetryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		r.RetryAfter = time.Until(date)
	}
	return r
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
