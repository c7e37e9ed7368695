package hubtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Call is a request that a backend received.
type Call struct {
	Method, Path, Query string
	Header              http.Header
	Body                string
}

// Key is the call's idempotency key.
func (c Call) Key() string { return c.Header.Get("Idempotency-Key") }

// Backend is an HTTP server on loopback that records what it receives.
type Backend struct {
	URL string

	t     testing.TB
	mu    sync.Mutex
	calls []Call
}

// Answer replies to a call. The request's context ends when the hub hangs up, or the test ends.
type Answer func(w http.ResponseWriter, r *http.Request, call Call)

// NewBackend starts a backend. With a nil answer it replies 200 with an empty object.
func NewBackend(t testing.TB, answer Answer) *Backend {
	b := &Backend{t: t}
	if answer == nil {
		answer = func(w http.ResponseWriter, _ *http.Request, _ Call) { Reply(w, http.StatusOK, "{}") }
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the hub died in mid-request, and a real backend would not act on half of one
		}
		call := Call{Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery, Header: r.Header, Body: string(body)}
		b.mu.Lock()
		b.calls = append(b.calls, call)
		b.mu.Unlock()
		answer(w, r, call)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	b.URL = server.URL
	return b
}

// Reply writes a JSON reply.
func Reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the hub may have hung up
}

// Calls returns what has been received so far, in order.
func (b *Backend) Calls() []Call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls)
}

// AwaitCalls returns the calls once there are at least so many.
func (b *Backend) AwaitCalls(count int) (calls []Call) {
	b.t.Helper()
	Eventually(b.t, fmt.Sprintf("the backend has had %d calls", count), func() bool {
		calls = b.Calls()
		return len(calls) >= count
	})
	return calls
}
