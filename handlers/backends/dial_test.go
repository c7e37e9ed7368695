package backends

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/internal/config"
)

// useProxy starts a proxy that wants a password, and sends every backend opened from now on through it.
func useProxy(t *testing.T, password string) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic aHViOnNlY3JldA==":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, "forwarded ", r.RequestURI)
		default:
			backend, err := net.Dial("tcp", r.Host)
			if err != nil {
				t.Error(err)
				return
			}
			defer backend.Close()
			client, _, _ := http.NewResponseController(w).Hijack()
			defer client.Close()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(client, backend) }()
			_, _ = io.Copy(backend, client)
		}
	})
	address, _ := url.Parse(server.URL)
	address.User = url.UserPassword("hub", password)
	proxyFor = http.ProxyURL(address)
	t.Cleanup(func() { proxyFor = http.ProxyFromEnvironment })
}

func TestProxy(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tunnelled") }))
	t.Cleanup(secure.Close)
	trusting := config.Backend{TLS: &config.TLS{CA: asPEM("CERTIFICATE", secure.Certificate().Raw)}}
	plain := serve(t, http.NotFound).URL

	useProxy(t, "secret")
	request := &Request{Method: http.MethodPost, Path: "/orders"}
	equal(t, "plain", string(open(t, plain, config.Backend{}).Call(t.Context(), request).Body), "forwarded "+plain+"/orders")
	equal(t, "secure", string(open(t, secure.URL, trusting).Call(t.Context(), request).Body), "tunnelled")

	useProxy(t, "wrong")
	failure := open(t, secure.URL, trusting).Call(t.Context(), request).Failure
	wantFailure(t, failure, FailureConnect, false)
	equal(t, "names the proxy", strings.Contains(failure.Cause, "proxy") && strings.Contains(failure.Cause, "407"), true)
}

func TestConnectionsAreKeptUntilTheBackendClosesThem(t *testing.T) {
	for _, start := range []func(*httptest.Server){(*httptest.Server).Start, (*httptest.Server).StartTLS} {
		var opened atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				opened.Add(1)
			}
		}
		start(server)
		t.Cleanup(server.Close)
		var settings config.Backend
		if server.TLS != nil {
			settings.TLS = &config.TLS{CA: asPEM("CERTIFICATE", server.Certificate().Raw)}
		}
		backend := open(t, server.URL, settings)
		call := func() {
			t.Helper()
			result := backend.Call(t.Context(), post())
			equal(t, "reply", string(result.Body), "ok")
			equal(t, "resent", result.Resent, false)
			idle := backend.idle.idle[0]
			idle.idleSince = idle.idleSince.Add(-freshFor)
		}
		call()
		call()
		equal(t, "connections", opened.Load(), 1)
		server.CloseClientConnections()
		call()
		equal(t, "connections", opened.Load(), 2)
	}
}
