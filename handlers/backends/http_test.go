package backends

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"millrace/internal/config"
)

const secret = "s3cr3t/Pa55+w0rd"

func serve(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func open(t testing.TB, address string, backend config.Backend) *HTTP {
	t.Helper()
	backend.Name, backend.URL, backend.Timeout = "erp", config.NewSecret(address), 20*time.Second
	h, err := New(&backend)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return h
}

func post() *Request {
	return &Request{Method: "POST", ContentType: "application/json", Body: []byte(`{"a": 1.10}`), Key: "key", Traceparent: "trace"}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantFailure(t *testing.T, failure *Failure, kind FailureKind, sent bool) {
	t.Helper()
	if failure == nil || failure.Kind != kind || failure.Sent != sent || failure.Cause == "" || failure.Fix == "" {
		t.Fatalf("got %+v, want kind %s and sent %t", failure, kind, sent)
	}
	if strings.Contains(failure.Cause, "s3cr3t") || strings.Contains(failure.Cause, "?") {
		t.Errorf("the cause shows a secret or a query: %s", failure.Cause)
	}
}

// closedAddress returns the address of a port that was just open.
func closedAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestRequestOnTheWire(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.Method, r.Host, r.RequestURI, string(body))
		for _, name := range []string{"Idempotency-Key", "Traceparent", "Content-Type", "X-Store", "Authorization"} {
			fmt.Fprint(w, r.Header[name])
		}
	})
	h := open(t, strings.Replace(server.URL, "//", "//u:p@", 1)+"/api/?v=2", config.Backend{
		Headers: map[string]config.Secret{"Host": config.NewSecret("erp"), "X-Store": config.NewSecret("backend")},
	})
	request := post()
	request.Path, request.Query, request.Header = "/ação x/a%2Fb?y=1", url.Values{"q": {"a&b"}}, http.Header{"x-store": {"step"}}
	equal(t, "request", string(h.Call(t.Context(), request).Body),
		"POST erp /api/a%C3%A7%C3%A3o%20x/a%2Fb?v=2&y=1&q=a%26b {\"a\": 1.10}\n[key][trace][application/json][step][Basic dTpw]")
}

func TestFailuresAfterSending(t *testing.T) {
	for name, c := range map[string]struct {
		kind    FailureKind
		handler http.HandlerFunc
	}{
		"hang": {FailureTimeout, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		"drip": {FailureTimeout, func(w http.ResponseWriter, _ *http.Request) {
			for http.NewResponseController(w).Flush() == nil {
				fmt.Fprint(w, ".")
				time.Sleep(10 * time.Millisecond)
			}
		}},
		"hang up": {FailureBroken, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		"cut off": {FailureBroken, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "half")
		}},
		"not HTTP": {FailureBroken, func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintln(conn, r.RequestURI)
			conn.Close()
		}},
		"huge":           {FailureTooLarge, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, MaxReply+1)) }},
		"announced huge": {FailureTooLarge, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99999999") }},
		"huge once unpacked": {FailureTooLarge, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = packer.Write(make([]byte, MaxReply+1))
			packer.Close()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			request := &Request{Method: "POST"}
			if c.kind == FailureTimeout {
				request.Timeout = 500 * time.Millisecond
			}
			h := open(t, serve(t, c.handler).URL+"?x=s3cr3t", config.Backend{})
			wantFailure(t, h.Call(t.Context(), request).Failure, c.kind, true)
		})
	}
}

func TestFailuresBeforeSending(t *testing.T) {
	h := open(t, closedAddress()+"?x=s3cr3t", config.Backend{})
	wantFailure(t, h.Call(t.Context(), post()).Failure, FailureConnect, false)
	wantFailure(t, h.Check(t.Context()), FailureConnect, false)
	for _, request := range []*Request{
		{Header: http.Header{"X-A": {"a\r\nb"}}}, {Path: "/a/../b"}, {Path: "/%2e"}, {Path: "/100%"}, {Method: "A B"}, {ContentType: "a\nb"},
	} {
		wantFailure(t, h.Call(t.Context(), request).Failure, FailureBadRequest, false)
	}
	lookup := &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}
	wantFailure(t, peer{name: "erp", setting: "url"}.unreachable(lookup), FailureName, false)
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	h := open(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).URL, config.Backend{})
	wantFailure(t, h.Call(ctx, &Request{}).Failure, FailureCancelled, true)
	wantFailure(t, h.Call(ctx, &Request{}).Failure, FailureCancelled, false)
}

func TestResendOnABrokenConnection(t *testing.T) {
	// The backend answers the first call, and hangs up on the second after reading it.
	setup := func(t *testing.T, request *Request, goAway bool) (*HTTP, *atomic.Int32) {
		var calls atomic.Int32
		var server *httptest.Server
		server = serve(t, func(http.ResponseWriter, *http.Request) {
			if calls.Add(1) == 2 {
				if goAway {
					server.Listener.Close()
				}
				panic(http.ErrAbortHandler)
			}
		})
		h := open(t, server.URL, config.Backend{})
		equal(t, "first status", h.Call(t.Context(), request).Status, 200)
		return h, &calls
	}
	t.Run("is reported", func(t *testing.T) {
		h, _ := setup(t, post(), false)
		equal(t, "resent", h.Call(t.Context(), post()).Resent, true)
	})
	t.Run("counts as sent when it cannot connect", func(t *testing.T) {
		h, _ := setup(t, post(), true)
		wantFailure(t, h.Call(t.Context(), post()).Failure, FailureConnect, true)
	})
	for _, request := range []*Request{post(), {Method: "GET"}} {
		t.Run("never happens to "+request.Method+" with Once", func(t *testing.T) {
			request.Once = true
			h, calls := setup(t, request, false)
			wantFailure(t, h.Call(t.Context(), request).Failure, FailureBroken, true)
			equal(t, "calls", calls.Load(), 2)
		})
	}
}

func TestRedirectsAndRetryAfter(t *testing.T) {
	h := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
		w.Header().Set("Retry-After", r.FormValue("after"))
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
		}
	}).URL, config.Backend{})
	for after, want := range map[string]time.Duration{
		"7": 7 * time.Second, "99999999999999999999": time.Hour, "-1": 0, "soon": 0,
		"Mon, 01 Jan 2001 00:02:00 GMT": 2 * time.Minute, "Sun, 31 Dec 2000 00:00:00 GMT": 0,
	} {
		result := h.Call(t.Context(), &Request{Path: "/old", Query: url.Values{"after": {after}}})
		equal(t, "status", result.Status, http.StatusTemporaryRedirect)
		equal(t, after, result.RetryAfter, want)
	}
	equal(t, "on success", h.Call(t.Context(), &Request{Path: "/new?after=7"}).RetryAfter, 0)
}

func TestConnectionsAreKeptForManyCalls(t *testing.T) {
	const calls = 600
	var arrived, done sync.WaitGroup
	var clients sync.Map
	var connections atomic.Int32
	h := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, known := clients.LoadOrStore(r.RemoteAddr, true); !known {
			connections.Add(1)
		}
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, "{}")
	}).URL, config.Backend{})
	for range 2 {
		arrived.Add(calls)
		for range calls {
			done.Go(func() { equal(t, "status", h.Call(t.Context(), &Request{}).Status, 200) })
		}
		done.Wait()
	}
	equal(t, "connections", connections.Load(), calls)
}

func TestCheck(t *testing.T) {
	var status atomic.Int32
	h := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		equal(t, "method", r.Method, http.MethodHead)
		w.WriteHeader(int(status.Load()))
	}).URL, config.Backend{})
	status.Store(http.StatusMethodNotAllowed)
	equal(t, "failure", h.Check(t.Context()), nil)
	status.Store(http.StatusUnauthorized)
	wantFailure(t, h.Check(t.Context()), FailureCredentials, true)
	status.Store(http.StatusServiceUnavailable)
	wantFailure(t, h.Check(t.Context()), FailureConnect, true)
}

func TestExplain(t *testing.T) {
	for status, want := range map[int]string{
		301: "redirect", 401: "credentials", 404: "address is wrong", 422: "refused the data", 503: "overloaded", 599: "599: it failed",
	} {
		if cause, fix := Explain(status); !strings.Contains(cause, want) || fix == "" {
			t.Errorf("%d: got %q and %q, want %q", status, cause, fix, want)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	h := open(b, serve(b, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }).URL, config.Backend{})
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for request := post(); pb.Next(); {
			if failure := h.Call(context.Background(), request).Failure; failure != nil {
				b.Error(failure.Cause)
			}
		}
	})
}
