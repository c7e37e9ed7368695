package surface

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
)

// statusOf sends a request line as it is, which an HTTP client would tidy.
func statusOf(t *testing.T, hub *hubtest.Hub, line string) int {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(hub.URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", line)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestOnlyTheHealthChecksNeedNoToken(t *testing.T) {
	t.Parallel()
	config, _ := twoFlows(t)
	hub := hubtest.Start(t, config+"tokens: {ops: {secret: a-secret, role: operate}}")
	for _, path := range []string{
		"/", "/nothing", "/favicon.ico", "/debug/pprof/", "/metrics", "/openapi.json", "/v1", "/v1/flows/", "/V1/FLOWS",
		"//", "//v1/flows", "/v1//flows", "/v1/./flows", "/healthz/", "/healthz/../v1/flows", "/healthz/%2e%2e/v1/flows", "/v1/../healthz",
		"/v1/flows/orders/groups/%2F/pause",
	} {
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete, http.MethodOptions} {
			if status := statusOf(t, hub, method+" "+path); status != http.StatusUnauthorized {
				t.Errorf("%s %s gets %d", method, path, status)
			}
		}
	}
	for line, want := range map[string]int{
		"GET /healthz": http.StatusOK, "HEAD /readyz": http.StatusOK, "POST /healthz": http.StatusUnauthorized,
		"GET *": http.StatusUnauthorized, "OPTIONS *": http.StatusUnauthorized,
	} {
		if status := statusOf(t, hub, line); status != want {
			t.Errorf("%s gets %d, want %d", line, status, want)
		}
	}
}
